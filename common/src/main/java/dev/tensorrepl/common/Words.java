package dev.tensorrepl.common;

import java.util.List;
import java.util.Locale;

/** Numbers and lists as they read in a sentence. */
public final class Words {
    private Words() {}

    /** Returns text such as {@code 1 buffer} or {@code 20,001 buffers}. */
    public static String count(long count, String noun) {
        return number(count) + " " + noun + (count == 1 ? "" : "s");
    }

    public static String number(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    /** The first few, and how many more there are. */
    public static String some(List<String> items, int most) {
        return items.size() <= most
                ? String.join(", ", items)
                : String.join(", ", items.subList(0, most)) + " and " + number(items.size() - most) + " more";
    }

    /** Formats a time with three significant digits, in the unit that suits. */
    public static String duration(double nanos) {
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
}
