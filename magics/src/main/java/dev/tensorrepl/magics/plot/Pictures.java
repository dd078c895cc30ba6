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
        List<Raster> channels = LongStream.range(0, pixels.size(2))
                .mapToObj(channel -> raster(pixels.select(2, channel)))
                .toList();
        Axis scale = channels.size() > 1 && summary.min() >= 0 && summary.max() <= 255
                ? new Axis(0, summary.max() <= 1 && image.dtype() != DType.UINT8 ? 1 : 255, Axis.Scale.LINEAR)
                : summary.axis();
        return Display.group(
                Display.text(values.describe() + ": " + summary.describe()),
                new Display.Picture(channels, scale, labels));
    }

    private static Raster raster(Tensor matrix) {
        long columns = matrix.size(1);
        Raster.Builder raster = new Raster.Builder(matrix.size(0), columns, MAX_SIDE, MAX_SIDE);
        long[] index = {0};
        new Numbers.OfTensor(matrix).forEach(value -> {
            raster.add(index[0] / columns, index[0] % columns, value);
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
