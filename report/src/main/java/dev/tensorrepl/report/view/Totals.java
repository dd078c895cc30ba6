package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Capture;

/** The sum that heads most reports. */
public final class Totals {
    private Totals() {}

    public static String line(Capture capture) {
        long reserved = capture.reserved();
        long allocated = capture.allocated();
        return capture.device() + ": " + Bytes.format(reserved) + " reserved = " + Bytes.format(allocated)
                + " allocated + " + Bytes.format(reserved - allocated) + " reusable";
    }

    public static Json json(Capture capture) {
        return Json.about(capture.device())
                .with("reserved", capture.reserved())
                .with("allocated", capture.allocated())
                .with("reusable", capture.reserved() - capture.allocated());
    }
}
