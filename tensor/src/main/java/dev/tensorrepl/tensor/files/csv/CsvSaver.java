package dev.tensorrepl.tensor.files.csv;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.tensorrepl.common.AtomicFile;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.Slices;
import java.util.Arrays;
import java.util.stream.Stream;

/** Writes a matrix as rows, or a vector as one column, with the fewest digits that give each element back. */
public final class CsvSaver {
    private static final int SLICE_ELEMENTS = 1 << 13;

    private final char separator;
    private final long columns;
    private long written;

    private CsvSaver(char separator, long columns) {
        this.separator = separator;
        this.columns = columns;
    }

    public static AtomicFile.Content content(TensorImpl tensor, char separator) {
        long[] shape = tensor.layout.shape;
        if (shape.length > 2) {
            throw new FileException("a table has at most 2 dimensions, but the shape is " + Arrays.toString(shape)
                    + "; reshape it, or use .npy");
        } else if (tensor.layout.count == 0) {
            throw new FileException("a table cannot show the empty shape " + Arrays.toString(shape) + "; use .npy");
        }
        return out -> {
            CsvSaver saver = new CsvSaver(separator, shape.length == 2 ? shape[1] : 1);
            Slices.forEach(tensor, SLICE_ELEMENTS, slice -> out.write(saver.text(slice)));
        };
    }

    /** Numbers never need quotes. */
    private byte[] text(TensorImpl slice) {
        StringBuilder text = new StringBuilder();
        cells(slice).forEachOrdered(cell -> text.append(cell).append(++written % columns == 0 ? '\n' : separator));
        return text.toString().getBytes(US_ASCII);
    }

    private static Stream<String> cells(TensorImpl slice) {
        return slice.dtype.isFloatingPoint()
                ? Arrays.stream(JavaArrays.toArray("save", slice, ScalarType.FLOAT64, double[]::new))
                        .mapToObj(value -> cell(value, slice.dtype))
                : Arrays.stream(JavaArrays.toArray("save", slice, ScalarType.INT64, long[]::new))
                        .mapToObj(Long::toString);
    }

    private static String cell(double value, ScalarType dtype) {
        if (Double.isFinite(value)) {
            return dtype == ScalarType.FLOAT64 ? Double.toString(value) : Float.toString((float) value);
        }
        return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    }
}
