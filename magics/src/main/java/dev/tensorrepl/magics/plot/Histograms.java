package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Axis;
import dev.tensorrepl.display.Display;
import java.util.Arrays;
import java.util.OptionalInt;

/** Counts numbers into bins. */
final class Histograms {
    private static final int MAX_BINS = 1_000;
    private static final int USUAL_BINS = 40;
    private static final int MAX_SINGLE_BINS = 256;

    private Histograms() {}

    static Display of(Numbers values, OptionalInt wanted, Display.Labels labels, boolean logX, boolean logY) {
        int bins = wanted.orElse(USUAL_BINS);
        if (bins < 1 || bins > MAX_BINS) {
            throw new IllegalArgumentException("hist: bins must be from 1 to " + MAX_BINS + ", not " + bins);
        }
        Summary summary = Summary.of(values, logX).requireSome("hist", "this " + values.describe() + " tensor");
        Axis x = summary.axis();
        if (wanted.isEmpty() && summary.isWhole() && !logX) {
            // Each bin covers equally many whole numbers, or an even spread would look like a comb.
            double span = summary.max() - summary.min() + 1;
            double width = span <= MAX_SINGLE_BINS ? 1 : Math.ceil(span / USUAL_BINS);
            bins = (int) Math.ceil(span / width);
            x = new Axis(summary.min() - 0.5, summary.min() - 0.5 + bins * width, Axis.Scale.WHOLE);
        }
        long[] counts = count(values, summary, x, bins);
        double top = (double) Arrays.stream(counts).max().orElseThrow();
        // On a log scale a count of 1 needs room below it.
        Axis y = logY ? new Axis(0.6, Math.max(2, top), Axis.Scale.LOG) : new Axis(0, top, Axis.Scale.WHOLE).rounded();
        return Display.group(
                Display.text(values.describe() + ": " + summary.describe()),
                new Display.Histogram(
                        x, y, labels, Arrays.stream(counts).boxed().toList()));
    }

    private static long[] count(Numbers values, Summary summary, Axis x, int bins) {
        long[] counts = new long[bins];
        values.forEach(value -> {
            if (summary.shows(value)) {
                counts[Math.min(bins - 1, (int) (x.fraction(value) * bins))]++;
            }
        });
        return counts;
    }
}
