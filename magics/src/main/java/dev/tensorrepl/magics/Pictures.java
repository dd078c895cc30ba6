package dev.tensorrepl.magics;

import dev.tensorrepl.display.Axis;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.function.IntUnaryOperator;
import java.util.function.LongPredicate;
import java.util.stream.DoubleStream;

/** Turns a tensor into pixels. */
final class Pictures {
    private static final int LONGEST_SIDE = 512;

    /** From dark violet to yellow, ever lighter, so that it also reads in shades of grey. */
    private static final int[][] HEAT = {{60, 10, 85}, {60, 80, 140}, {35, 145, 140}, {95, 200, 100}, {250, 230, 40}};

    private Pictures() {}

    static Display of(Tensor image) {
        Tensor pixels = channelsLast(image);
        long[] shape = pixels.shape();
        DoubleSummaryStatistics range = Plots.finiteRange("imshow", image);
        long step = Math.ceilDiv(Math.max(shape[0], shape[1]), LONGEST_SIDE);
        int height = (int) Math.ceilDiv(shape[0], step);
        int width = (int) Math.ceilDiv(shape[1], step);
        double[] values = means(pixels, step, height, width);
        DoubleSummaryStatistics shown =
                DoubleStream.of(values).filter(Double::isFinite).summaryStatistics();
        int channels = (int) shape[2];
        boolean colour = channels > 1;
        Axis scale = colour && range.getMin() >= 0 && range.getMax() <= 255
                ? new Axis(0, range.getMax() <= 1 && image.dtype() != DType.UINT8 ? 1 : 255)
                : Axis.covering(shown.getMin(), shown.getMax());
        IntUnaryOperator argb = pixel -> {
            if (!Double.isFinite(values[pixel * channels])) {
                return 0;
            }
            IntUnaryOperator level = channel -> colour
                    ? (int) Math.round(255 * scale.fraction(values[pixel * channels + channel]))
                    : heat(scale.fraction(values[pixel]), channel);
            return (channels == 4 ? level.applyAsInt(3) : 255) << 24
                    | level.applyAsInt(0) << 16
                    | level.applyAsInt(1) << 8
                    | level.applyAsInt(2);
        };
        return Display.group(
                Plots.caption(image, range),
                step == 1 ? Display.group() : Display.text("each pixel is the mean of " + step + " x " + step),
                new Display.Picture(width, height, argb));
    }

    /** Of the finite elements in each square, read in pieces so that a large image takes no large copy. */
    private static double[] means(Tensor pixels, long step, int height, int width) {
        long[] shape = pixels.shape();
        int channels = (int) shape[2];
        double[] means = new double[height * width * channels];
        long[] counts = new long[means.length];
        long across = Math.min(shape[1], Plots.ELEMENTS_AT_ONCE / channels);
        long down = Plots.ELEMENTS_AT_ONCE / channels / across;
        for (long top = 0; top < shape[0]; top += down) {
            for (long left = 0; left < shape[1]; left += across) {
                double[] piece = pixels.get(top + ":" + (top + down) + ", " + left + ":" + (left + across))
                        .toDoubleArray();
                long columns = Math.min(across, shape[1] - left);
                for (int i = 0; i < piece.length; i++) {
                    long row = top + i / channels / columns;
                    long column = left + i / channels % columns;
                    int at = (int) (row / step * width + column / step) * channels + i % channels;
                    if (Double.isFinite(piece[i])) {
                        double weight = 1.0 / (double) ++counts[at];
                        means[at] += piece[i] * weight - means[at] * weight;
                    }
                }
            }
        }
        Arrays.setAll(means, at -> counts[at] == 0 ? Double.NaN : means[at]);
        return means;
    }

    private static Tensor channelsLast(Tensor image) {
        long[] shape = image.shape();
        LongPredicate channels = size -> size == 1 || size == 3 || size == 4;
        if (shape.length == 2) {
            return image.get(":, :, None");
        } else if (shape.length == 3 && channels.test(shape[2])) {
            return image;
        } else if (shape.length == 3 && channels.test(shape[0])) {
            return image.transpose(0, 1).transpose(1, 2);
        }
        throw new IllegalArgumentException(
                "imshow: needs a matrix, or 1, 3 or 4 channels first or last, not " + Arrays.toString(shape));
    }

    private static int heat(double fraction, int channel) {
        double position = fraction * (HEAT.length - 1);
        int below = Math.min(HEAT.length - 2, (int) position);
        return (int) Math.round(
                HEAT[below][channel] + (position - below) * (HEAT[below + 1][channel] - HEAT[below][channel]));
    }
}
