package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Axis;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Raster;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/** Turns a tensor into pixels. */
final class Pictures {
    private static final int MAX_SIDE = 512;

    private Pictures() {}

    static Display of(Tensor image, Display.Labels labels) {
        Tensor pixels = channelsLast(image);
        Numbers values = new Numbers.OfTensor(image);
        Summary summary = Summary.of(values, false).requireSome("imshow", "this " + values.describe() + " tensor");
        // As in matplotlib, the dtype says which level of a colour is the brightest, and the values do not.
        int brightest = image.dtype().isFloatingPoint() || image.dtype() == DType.BOOL ? 1 : 255;
        Axis scale = pixels.size(2) == 1 ? summary.axis() : new Axis(0, brightest, Axis.Scale.LINEAR);
        List<Raster> channels = LongStream.range(0, pixels.size(2))
                .mapToObj(channel -> raster(pixels.select(2, channel), scale))
                .toList();
        boolean clipped = summary.min() < scale.from() || summary.max() > scale.to();
        return Display.group(
                Display.text(values.describe() + ": " + summary.describe()
                        + (clipped ? "; clipped to [0, " + brightest + "]" : "")),
                new Display.Picture(channels, scale, labels));
    }

    private static Raster raster(Tensor matrix, Axis scale) {
        long columns = matrix.size(1);
        Raster.Builder raster = new Raster.Builder(matrix.size(0), columns, MAX_SIDE, MAX_SIDE);
        long[] index = {0};
        new Numbers.OfTensor(matrix).forEach(value -> {
            double level = Double.isFinite(value) ? Math.clamp(value, scale.from(), scale.to()) : value;
            raster.add(index[0] / columns, index[0] % columns, level);
            index[0]++;
        });
        return raster.build();
    }

    private static Tensor channelsLast(Tensor image) {
        long[] shape = image.shape();
        LongPredicate channels = size -> size == 1 || size == 3 || size == 4;
        if (shape.length == 2) {
            return image.get(":, :, None");
        } else if (shape.length == 3 && channels.test(shape[2])) {
            return image;
        } else if (shape.length == 3 && channels.test(shape[0])) {
            return image.permute(1, 2, 0);
        }
        throw new IllegalArgumentException(
                "imshow: needs a matrix, or 1, 3 or 4 channels first or last, not " + Arrays.toString(shape));
    }
}
