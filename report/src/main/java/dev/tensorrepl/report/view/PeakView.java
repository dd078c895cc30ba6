package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.Shortage;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.fit.PeakRemedy;
import java.util.List;
import java.util.Optional;

/** What was alive at a peak, by the line that made it, and for a model by role. */
public final class PeakView {

    private PeakView() {}

    public static Display display(
            Peak peak, Optional<Shortage.At> failure, List<PeakRemedy> remedies, Audience audience, boolean all) {
        Display failed = failure.map(last -> Display.text(peak.device() + " ran out of memory in "
                        + Places.label(Places.outermost(last.place())) + ", which asked for "
                        + Bytes.format(last.shortage().requested()) + " with "
                        + Bytes.format(last.shortage().allocated()) + " allocated"))
                .orElseGet(Display::group);
        if (peak.bytes() == 0) {
            return Display.group(
                    failed, Display.text(peak.device() + ": nothing has been allocated since the peak was last reset"));
        }
        Place at = peak.at();
        String heading = peak.device() + ": peak " + amount(peak) + " allocated"
                + (at == null ? "" : ", reached in " + at.label() + "  " + at.code());
        List<Finding> lines = Places.findings(peak.parts());
        return Verbosity.fit(
                all,
                verbosity -> Display.group(
                        failed,
                        WhyView.section(
                                PlainText.cut(heading, TextRenderer.USUAL_WIDTH),
                                new FindingsView(audience, verbosity).rows(lines, peak.bytes())),
                        reason(peak),
                        new RolesView(peak.parts(), audience, remedies).display(verbosity)));
    }

    public static Json json(Peak peak, Optional<Shortage.At> failure) {
        return Json.about(peak.device())
                .withAll(figures(peak))
                .with("at", Places.json(peak.at()))
                .with("entries", ReportJson.byLine(peak.parts()))
                .with(
                        "oom",
                        failure.map(last -> new Json()
                                        .with("wanted", last.shortage().requested())
                                        .with("allocated", last.shortage().allocated())
                                        .with("at", Places.json(last.place())))
                                .orElse(null));
    }

    public static Json figures(Peak peak) {
        return new Json()
                .with("peak", peak.bytes())
                .with("exact", peak.isExact())
                .with("peak_at_least", peak.atLeast());
    }

    /** The peak as a figure, or as a range if it is not exact. */
    public static String amount(Peak peak) {
        String low = Bytes.format(peak.atLeast());
        String high = Bytes.format(peak.bytes());
        if (peak.isExact()) {
            return high;
        }
        return low.equals(high)
                ? Words.number(peak.atLeast()) + " B to " + Words.number(peak.bytes()) + " B"
                : low + " to " + high;
    }

    /** Says why the peak is a range, if it is one. */
    public static Display reason(Peak peak) {
        return peak.isExact()
                ? Display.group()
                : Display.paragraph(
                        "The peak is a range, because tensors in collections wait for the collector, and may have been dead by then. %%memit collects at each new peak for as long as it can afford to.");
    }
}
