package dev.tensorrepl.tensor.files;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.tensorrepl.common.AtomicFile;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.Stream;

/** Writes a matrix as rows, or a vector as one column, with the fewest digits that give each element back. */
final class CsvSaver {
    private static final int SLICE_ELEMENTS = 1 << 13;

    private final char separator;
    private final long columns;
    private long written;

    private CsvSaver(char separator, long columns) {
        this.separator = separator;
        this.columns = columns;
    }

    static AtomicFile.Content content(Tensor tensor, char separator) {
        long[] shape = tensor.shape();
        if (shape.length > 2) {
            throw new Refusal("a table has at most 2 dimensions, but the shape is " + Arrays.toString(shape)
                    + "; reshape it, or use .npy");
        } else if (tensor.numel() == 0) {
            throw new Refusal("a table cannot show the empty shape " + Arrays.toString(shape) + "; use .npy");
        }
        return out -> {
            CsvSaver saver = new CsvSaver(separator, shape.length == 2 ? shape[1] : 1);
            Slices.forEach(tensor, SLICE_ELEMENTS, slice -> out.write(saver.text(slice)));
        };
    }

    /** Numbers never need quotes. */
    private byte[] text(Tensor slice) {
        StringBuilder text = new StringBuilder();
        cells(slice).forEachOrdered(cell -> text.append(cell).append(++written % columns == 0 ? '\n' : separator));
        return text.toString().getBytes(US_ASCII);
    }

    private static Stream<String> cells(Tensor slice) {
        return slice.dtype().isFloatingPoint()
                ? Arrays.stream(slice.toDoubleArray()).mapToObj(value -> cell(value, slice.dtype()))
                : Arrays.stream(slice.toLongArray()).mapToObj(Long::toString);
    }

    private static String cell(double value, DType dtype) {
        if (Double.isFinite(value)) {
            return dtype == DType.FLOAT64 ? Double.toString(value) : Float.toString((float) value);
        }
        return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    }
}
