package dev.tensorrepl.magics;

import dev.tensorrepl.display.Axis;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleConsumer;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Boils tensors of any size down to a plot. */
final class Plots {
    private static final int MOST_LINES = 8;
    private static final int MOST_STRETCHES = 740;
    private static final int MOST_BINS = 1_000;
    private static final int USUAL_BINS = 40;
    private static final int MOST_SINGLE_BINS = 256;
    private static final double LARGEST_WHOLE = 1e11;
    static final int ELEMENTS_AT_ONCE = 1 << 16;

    private Plots() {}

    static Display lines(Tensor values) {
        long[] shape = values.shape();
        if (shape.length == 0 || shape.length > 2 || (shape.length == 2 && shape[1] > MOST_LINES)) {
            throw new IllegalArgumentException("plot: needs a vector, or a matrix of at most " + MOST_LINES
                    + " columns, not " + Arrays.toString(shape));
        }
        DoubleSummaryStatistics range = finiteRange("plot", values);
        List<List<Display.Point>> lines = shape.length == 1
                ? List.of(points(values))
                : LongStream.range(0, shape[1])
                        .mapToObj(column -> points(values.get(":, " + column)))
                        .toList();
        Axis x = Axis.covering(0, (double) (shape[0] - 1));
        return Display.group(
                caption(values, range),
                new Display.Plot(x, Axis.covering(range.getMin(), range.getMax()), lines, false));
    }

    /** Whole numbers get bins that each cover equally many of them, or an even spread would look like a comb. */
    static Display histogram(Tensor values) {
        DoubleSummaryStatistics range = finiteRange("hist", values);
        boolean[] whole = {Math.max(-range.getMin(), range.getMax()) < LARGEST_WHOLE};
        forEachFinite(values, value -> whole[0] &= value == Math.rint(value));
        if (!whole[0]) {
            return histogram(values, range, Axis.covering(range.getMin(), range.getMax()), USUAL_BINS);
        }
        double span = range.getMax() - range.getMin() + 1;
        double width = span <= MOST_SINGLE_BINS ? 1 : Math.ceil(span / USUAL_BINS);
        int bins = (int) Math.ceil(span / width);
        double from = range.getMin() - 0.5;
        return histogram(values, range, new Axis(from, from + bins * width), bins);
    }

    static Display histogram(Tensor values, int bins) {
        if (bins < 1 || bins > MOST_BINS) {
            throw new IllegalArgumentException("hist: bins must be from 1 to " + MOST_BINS + ", not " + bins);
        }
        DoubleSummaryStatistics range = finiteRange("hist", values);
        return histogram(values, range, Axis.covering(range.getMin(), range.getMax()), bins);
    }

    private static Display histogram(Tensor values, DoubleSummaryStatistics range, Axis x, int bins) {
        long[] counts = new long[bins];
        forEachFinite(values, value -> counts[Math.min(bins - 1, (int) (x.fraction(value) * bins))]++);
        List<Display.Point> columns = IntStream.range(0, bins)
                .mapToObj(bin -> new Display.Point(x.at((bin + 0.5) / bins), (double) counts[bin]))
                .toList();
        Axis y = new Axis(0, (double) LongStream.of(counts).max().orElseThrow());
        return Display.group(caption(values, range), new Display.Plot(x, y, List.of(columns), true));
    }

    static DoubleSummaryStatistics finiteRange(String op, Tensor values) {
        DoubleSummaryStatistics range = new DoubleSummaryStatistics();
        forEachFinite(values, range);
        if (range.getCount() == 0) {
            throw new IllegalArgumentException(
                    op + ": this " + Holders.describe(values) + " tensor has no finite element");
        }
        return range;
    }

    static Display caption(Tensor values, DoubleSummaryStatistics range) {
        long omitted = values.numel() - range.getCount();
        // More digits where the first ones are the same in all three.
        double closeness = Math.abs(range.getMax()) / (range.getMax() - range.getMin());
        int digits = Double.isFinite(closeness) ? (int) Math.clamp(Math.log10(closeness) + 3, 4, 17) : 4;
        return Display.text(String.format(
                        Locale.ROOT,
                        "%s: min %.Ng, mean %.Ng, max %.Ng".replace("N", String.valueOf(digits)),
                        Holders.describe(values),
                        range.getMin(),
                        range.getAverage(),
                        range.getMax())
                + (omitted == 0 ? "" : "; " + Words.number(omitted) + " not finite"));
    }

    /** A long vector becomes the lowest and highest of each stretch, so that no spike is lost. */
    private static List<Display.Point> points(Tensor vector) {
        long stretch = Math.ceilDiv(vector.numel(), MOST_STRETCHES);
        List<Display.Point> points = new ArrayList<>();
        for (long start = 0; start < vector.numel(); start += stretch) {
            DoubleSummaryStatistics range = new DoubleSummaryStatistics();
            forEachFinite(vector.get(start + ":" + (start + stretch)), range);
            points.add(new Display.Point((double) start, range.getMin()));
            if (stretch > 1) {
                points.add(new Display.Point((double) start, range.getMax()));
            }
        }
        return points;
    }

    /** In pieces, so that looking at a large tensor takes no large copy. */
    private static void forEachFinite(Tensor values, DoubleConsumer action) {
        if (values.numel() <= ELEMENTS_AT_ONCE) {
            DoubleStream.of(values.toDoubleArray()).filter(Double::isFinite).forEach(action);
            return;
        }
        long rows = values.shape()[0];
        if (rows == 1) {
            forEachFinite(values.get(0), action);
        } else {
            forEachFinite(values.get(":" + rows / 2), action);
            forEachFinite(values.get(rows / 2 + ":"), action);
        }
    }
}
