package dev.tensorrepl.display;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * A matrix of any size, as a few pixels. A pixel shows that one of its values which differs most from its surroundings,
 * because a mean would hide the one row or value that somebody is looking for. It is NaN if any is not finite.
 */
public final class Raster {
    final long rows;
    final long columns;
    final int height;
    final int width;
    private final double[] pixels;

    private Raster(long rows, long columns, int height, int width, double[] pixels) {
        this.rows = rows;
        this.columns = columns;
        this.height = height;
        this.width = width;
        this.pixels = pixels;
    }

    /** Takes the values of a matrix in any order. */
    public static final class Builder {
        private final long rows;
        private final long columns;
        private final int height;
        private final int width;
        private final double[] lows;
        private final double[] highs;
        private final double[] means;
        private final long[] counts;

        public Builder(long rows, long columns, int maxHeight, int maxWidth) {
            this.rows = rows;
            this.columns = columns;
            this.height = (int) Math.min(rows, maxHeight);
            this.width = (int) Math.min(columns, maxWidth);
            this.lows = new double[height * width];
            this.highs = new double[lows.length];
            this.means = new double[lows.length];
            this.counts = new long[lows.length];
            Arrays.fill(lows, Double.POSITIVE_INFINITY);
            Arrays.fill(highs, Double.NEGATIVE_INFINITY);
        }

        public void add(long row, long column, double value) {
            int at = (int) (row * height / rows) * width + (int) (column * width / columns);
            // Math.min and Math.max keep a NaN.
            double kept = Double.isFinite(value) ? value : Double.NaN;
            lows[at] = Math.min(lows[at], kept);
            highs[at] = Math.max(highs[at], kept);
            double weight = 1.0 / (double) ++counts[at];
            means[at] += kept * weight - means[at] * weight;
        }

        public Raster build() {
            double[] pixels = new double[lows.length];
            Arrays.setAll(pixels, at -> lows[at] == highs[at] || standsOutUpward(at) ? highs[at] : lows[at]);
            int highest = greatest(at -> highs[at]);
            int lowest = greatest(at -> -lows[at]);
            pixels[highest] = highs[highest];
            if (pixels.length > 1 && Arrays.stream(pixels).noneMatch(pixel -> pixel == lows[lowest])) {
                // Where both extremes fall on one pixel, the lowest borrows the next.
                int beside = lowest % width > 0 ? lowest - 1 : lowest == pixels.length - 1 ? lowest - 1 : lowest + 1;
                int at = lowest == highest ? beside : lowest;
                pixels[at] = Double.isNaN(pixels[at]) ? Double.NaN : lows[lowest];
            }
            return new Raster(rows, columns, height, width, pixels);
        }

        private boolean standsOutUpward(int at) {
            double sum = 0;
            int count = 0;
            for (int y = Math.max(0, at / width - 1); y <= Math.min(height - 1, at / width + 1); y++) {
                for (int x = Math.max(0, at % width - 1); x <= Math.min(width - 1, at % width + 1); x++) {
                    if (!Double.isNaN(means[y * width + x])) {
                        sum += means[y * width + x] / 9;
                        count++;
                    }
                }
            }
            return highs[at] / 2 + lows[at] / 2 >= sum / count * 9;
        }

        private int greatest(IntToDoubleFunction value) {
            return IntStream.range(0, lows.length)
                    .filter(at -> !Double.isNaN(lows[at]))
                    .reduce((best, at) -> value.applyAsDouble(at) > value.applyAsDouble(best) ? at : best)
                    .orElse(0);
        }
    }

    double get(int y, int x) {
        return pixels[y * width + x];
    }

    boolean isMerged() {
        return height < rows || width < columns;
    }

    boolean hasNaN() {
        return Arrays.stream(pixels).anyMatch(Double::isNaN);
    }

    Raster shrunk(int maxHeight, int maxWidth) {
        Builder smaller = new Builder(height, width, maxHeight, maxWidth);
        for (int at = 0; at < pixels.length; at++) {
            smaller.add(at / width, at % width, pixels[at]);
        }
        return new Raster(rows, columns, smaller.height, smaller.width, smaller.build().pixels);
    }

    /** A raster of the same size, with other pixels. */
    Raster with(IntToDoubleFunction pixel) {
        return new Raster(
                rows,
                columns,
                height,
                width,
                IntStream.range(0, pixels.length).mapToDouble(pixel).toArray());
    }

    Axis across() {
        return new Axis(-0.5, (double) columns - 0.5, Axis.Scale.WHOLE);
    }

    Axis down() {
        return new Axis(-0.5, (double) rows - 0.5, Axis.Scale.WHOLE);
    }
}
