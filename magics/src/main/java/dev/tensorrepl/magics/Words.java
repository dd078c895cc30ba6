package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import java.util.List;
import java.util.Locale;

/** Phrases that reports share. */
final class Words {
    private Words() {}

    /** Nothing for the host. */
    static String where(Device device) {
        return device.equals(Tensors.cpu()) ? "" : " on " + device;
    }

    /** Such as {@code 1 buffer} or {@code 20,001 buffers}. */
    static String count(long count, String noun) {
        return number(count) + " " + noun + (count == 1 ? "" : "s");
    }

    static String number(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    /** With its sign. */
    static String change(long bytes) {
        return (bytes < 0 ? "" : "+") + Bytes.format(bytes);
    }

    /** The first few, and how many more there are. */
    static String some(List<String> items, int most) {
        return items.size() <= most
                ? String.join(", ", items)
                : String.join(", ", items.subList(0, most)) + " and " + number(items.size() - most) + " more";
    }

    static String totals(Capture snapshot) {
        long reserved = snapshot.reserved();
        long allocated = snapshot.allocated();
        return snapshot.device() + ": " + Bytes.format(reserved) + " reserved = " + Bytes.format(allocated)
                + " allocated + " + Bytes.format(reserved - allocated) + " reusable";
    }

    static Json totals(Json report, Capture snapshot) {
        return report.with("reserved", snapshot.reserved())
                .with("allocated", snapshot.allocated())
                .with("reusable", snapshot.reserved() - snapshot.allocated());
    }

    /** Three significant digits, in the unit that suits. */
    static String duration(double nanos) {
        List<String> units = List.of("ns", "µs", "ms", "s");
        int unit = 0;
        double value = nanos;
        for (; value >= 999.5 && unit < units.size() - 1; unit++) {
            value /= 1000;
        }
        return String.format(
                Locale.ROOT,
                value >= 99.95 ? "%.0f %s" : value >= 9.995 ? "%.1f %s" : "%.2f %s",
                value,
                units.get(unit));
    }

    static long size(List<BlockInfo> blocks) {
        return blocks.stream().mapToLong(BlockInfo::size).sum();
    }

    /** A line of a report with no fix. */
    static Display.Finding finding(long bytes, String subject, String remark) {
        return new Display.Finding(Bytes.format(bytes), subject, remark, List.of());
    }
}
