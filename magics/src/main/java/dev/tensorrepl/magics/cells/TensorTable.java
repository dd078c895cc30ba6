package dev.tensorrepl.magics.cells;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.ops.Indexing;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The corners of a tensor's first matrix, as a table. */
public final class TensorTable {
    private static final int EDGE = 5;
    private static final long GAP = -1;
    private static final String DOTS = "…";

    private TensorTable() {}

    /** Returns empty for anything but an open tensor with dimensions and elements. */
    public static Optional<Display> of(Object value) {
        if (!(value instanceof Tensor tensor)
                || tensor.shape().length == 0
                || tensor.numel() == 0
                || Internals.isClosed(tensor)
                || !TensorImpl.unwrap(tensor).device.hasElements()) {
            return Optional.empty();
        }
        // Views made through the public API would escape, and the tensor would no longer be freed on time.
        return Optional.of(OpScope.call(() -> table(tensor)));
    }

    private static Display table(Tensor tensor) {
        int rank = tensor.dim();
        TensorImpl matrix = Indexing.select(
                "display", TensorImpl.unwrap(tensor), rank == 1 ? "None" : "0, ".repeat(rank - 2) + ":, :");
        List<Long> columns = positions(matrix.size(1));
        List<Display.Column> heading = Stream.concat(
                        Stream.of(""), columns.stream().map(TensorTable::label))
                .map(Display.Column::right)
                .toList();
        List<List<String>> rows = positions(matrix.size(0)).stream()
                .map(row -> Stream.concat(
                                Stream.of(rank == 1 ? "" : label(row)),
                                columns.stream()
                                        .map(column -> row == GAP || column == GAP
                                                ? DOTS
                                                : element(matrix.select(0, row).select(0, column))))
                        .toList())
                .toList();
        String caption = tensor.dtype() + Arrays.toString(tensor.shape()) + " on " + tensor.device()
                + (rank > 2 ? ", showing [" + "0, ".repeat(rank - 2) + ":, :]" : "");
        return Display.group(Display.text(caption), new Display.Table(heading, rows, false));
    }

    private static List<Long> positions(long size) {
        return size <= 2 * EDGE + 1
                ? LongStream.range(0, size).boxed().toList()
                : Stream.of(LongStream.range(0, EDGE), LongStream.of(GAP), LongStream.range(size - EDGE, size))
                        .flatMap(LongStream::boxed)
                        .toList();
    }

    private static String label(long position) {
        return position == GAP ? DOTS : String.valueOf(position);
    }

    private static String element(TensorImpl scalar) {
        return switch (scalar.dtype) {
            case BOOL -> String.valueOf(JavaArrays.item(scalar) != 0);
            case INT64 -> String.valueOf(JavaArrays.toArray("display", scalar, scalar.dtype, long[]::new)[0]);
            case UINT8, INT8, INT16, INT32 -> String.valueOf((long) JavaArrays.item(scalar));
            default -> {
                double number = JavaArrays.item(scalar);
                boolean ordinary = number == 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e6);
                yield String.format(Locale.ROOT, ordinary ? "%.4f" : "%.4e", number);
            }
        };
    }
}
