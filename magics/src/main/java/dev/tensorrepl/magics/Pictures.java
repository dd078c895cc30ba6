package dev.tensorrepl.magics;

import dev.tensorrepl.session.Axis;
import dev.tensorrepl.session.Display;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.function.IntUnaryOperator;
import java.util.function.LongPredicate;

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
        Tensor shown = pixels.get("::" + step + ", ::" + step);
        double[] values = shown.toDoubleArray();
        int channels = (int) shape[2];
        boolean colour = channels > 1;
        Axis scale = colour && range.getMin() >= 0 && range.getMax() <= 255
                ? new Axis(0, range.getMax() <= 1 && image.dtype() != DType.UINT8 ? 1 : 255)
                : Axis.covering(range.getMin(), range.getMax());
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
                Plots.caption(image, range), new Display.Picture((int) shown.shape()[1], (int) shown.shape()[0], argb));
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
