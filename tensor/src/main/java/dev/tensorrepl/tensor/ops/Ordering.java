package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import dev.tensorrepl.tensor.core.Views;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.LongFunction;

/** Sorting, and the positions of extremes. NaN counts as larger than any number, and equal elements keep their order. */
public final class Ordering {
    /** Rows are sorted this many elements at a time, which bounds the scratch memory unless one row is longer. */
    private static final long ELEMENTS_AT_ONCE = 1 << 16;

    private static final long ELEMENTS_AT_ONCE_ON_A_GPU = 1 << 24;

    /** The lowest position at which an element Y is the best one Z. Where there is a NaN, that is the best. */
    private static final Fold FIRST_MATCH = firstMatch(X.apply(Primitive.MIN, new Expr.Input(3)));

    private static final Fold AT_MOST = Reduction.summing(Y.atMost(Z).holds());

    private Ordering() {}

    /** Where the extreme is along one dimension or, given none, among all elements. */
    public static TensorImpl positionOf(String op, Reduction extreme, TensorImpl x, boolean keepdim, int... dims) {
        Axes axes = Axes.of(op, x, dims).requireElements(op);
        return axes.finish(firstOf(op, x, extreme.run(x, axes), axes), keepdim);
    }

    /** The first position along some dimensions at which there is a value, or else a NaN. */
    private static TensorImpl firstOf(String op, TensorImpl x, Term value, Axes axes) {
        long[] steps = new long[axes.shape.length];
        long step = 1;
        for (int dim = steps.length - 1; dim >= 0; dim--) {
            steps[dim] = axes.reduced[dim] ? step : 0;
            step *= axes.reduced[dim] ? axes.shape[dim] : 1;
        }
        Literal position = Literal.counting(0, steps);
        return Kernels.fold(op, FIRST_MATCH, keyType(x), Literal.of(step), ScalarType.INT64, axes, x, value, position);
    }

    public static TensorImpl sort(TensorImpl x, int dim, boolean descending) {
        return pick("sort", x, dim, argsort("sort", x, dim, descending));
    }

    public static TensorImpl argsort(String op, TensorImpl x, int dim, boolean descending) {
        long length = lengthOf(op, x, dim);
        return alongLast(op, x, dim, length, (lines, order) -> sortRows(op, lines, order, Long.MAX_VALUE, descending));
    }

    /** Has {@code count} indices written for each line along a dimension, which the action sees as the last. */
    private static TensorImpl alongLast(
            String op, TensorImpl x, int dim, long count, BiConsumer<TensorImpl, TensorImpl> action) {
        int along = Layout.dimension(op, dim, x.layout.rank());
        return OpScope.step(() -> {
            TensorImpl lines = Views.transpose(Views.atLeastVector(x.detach()), along, -1);
            TensorImpl order = x.blank(op, ScalarType.INT64, withLength(lines, count));
            if (order.layout.count > 0) {
                action.accept(lines, order);
            }
            TensorImpl result = Views.transpose(order, along, -1).contiguous();
            return x.layout.rank() == 0 && count == 1 ? result.reshape() : result;
        });
    }

    private static long lengthOf(String op, TensorImpl x, int dim) {
        return Views.atLeastVector(x.open(op)).layout.shape[Layout.dimension(op, dim, x.layout.rank())];
    }

    private static long[] withLength(TensorImpl lines, long length) {
        return Layout.join(Arrays.copyOf(lines.layout.shape, lines.layout.rank() - 1), length);
    }

    /** Returns the values, and their indices. */
    public static List<TensorImpl> topk(TensorImpl x, long k, int dim, boolean largest) {
        long size = lengthOf("topk", x, dim);
        if (k < 0 || k > size) {
            throw new IllegalArgumentException("topk: cannot take " + k + " of the " + size
                    + " elements along dimension " + dim + " of " + x.layout);
        }
        TensorImpl indices = alongLast(
                "topk",
                x,
                dim,
                x.layout.rank() == 0 ? 1 : k,
                (lines, best) -> select("topk", lines, best, 0, largest, (rows, out) -> best(rows, out, largest)));
        return List.of(pick("topk", x, dim, indices), indices);
    }

    /** Fills each row of the output with the indices that come from a rank on. Where the device cannot, the action gets a few rows at a time. */
    private static void select(
            String op,
            TensorImpl lines,
            TensorImpl output,
            long from,
            boolean descending,
            BiConsumer<TensorImpl, TensorImpl> action) {
        int rank = lines.layout.rank();
        try (var _ = new Pins(op, lines, output)) {
            if (lines.device.select(
                    lines.layout.shape, from, output.size(-1), descending, output.operand(rank), lines.operand(rank))) {
                return;
            }
        }
        Pieces.forEach(lines, output, Math.max(lines.size(-1), Pieces.size(lines)), action);
    }

    /** The best of a long row are the best among those of its halves. */
    private static void best(TensorImpl rows, TensorImpl out, boolean largest) {
        long length = rows.size(-1);
        long k = out.size(-1);
        if (length <= Math.max(Pieces.size(rows), 4 * k)) {
            writeRanks("topk", rows, out, 0, largest);
            return;
        }
        long half = length / 2;
        TensorImpl both = out.blank("topk", ScalarType.INT64, withLength(out, 2 * k));
        OpScope.run(() -> best(rows.narrow(-1, 0, half), both.narrow(-1, 0, k), largest));
        OpScope.run(() -> best(rows.narrow(-1, half, length - half), both.narrow(-1, k, k), largest));
        Op.ADD.inPlace(both.narrow(-1, k, k), half);
        writeRanks("topk", pick("topk", rows, -1, both), out, 0, largest);
        Copies.write("topk", pick("topk", both, -1, out), out);
    }

    /** Does what {@link #select} does, by sorting. */
    private static void writeRanks(String op, TensorImpl rows, TensorImpl out, long from, boolean descending) {
        TensorImpl order = rows.blank(op, ScalarType.INT64, rows.layout.shape);
        sortRows(op, rows, order, from + out.size(-1), descending);
        Copies.write(op, order.narrow(-1, from, out.size(-1)), out);
    }

    /** The lower of the two middle elements, or NaN if there is one. */
    public static TensorImpl median(TensorImpl given, int dim, boolean keepdim) {
        Axes axes = Axes.of("median", given, dim).requireElements("median");
        TensorImpl x = Views.atLeastVector(given);
        long rank = (axes.count() - 1) / 2;
        BiConsumer<TensorImpl, TensorImpl> withoutSelect = (rows, out) -> {
            if (rows.layout.count <= Math.max(Pieces.size(rows), ELEMENTS_AT_ONCE)) {
                writeRanks("median", rows, out, rank, false);
            } else if (rows.device.hasElements()) {
                Literal value = valueOfRank(rows, rank);
                Copies.write("median", firstOf("median", rows, value, Axes.of("median", rows, -1)), out);
            }
        };
        TensorImpl middle = alongLast(
                "median", x, dim, 1, (lines, all) -> select("median", lines, all, rank, false, withoutSelect));
        TensorImpl hasNaN = Op.IS_NAN.of(Reduction.MAX.run(x, Axes.of("median", x, dim)));
        TensorImpl index = Op.WHERE.of(hasNaN, positionOf("argmax", Reduction.MAX, x, true, dim), middle);
        return axes.finish(pick("median", x, dim, index).reshape(axes.keptShape()), keepdim);
    }

    /**
     * The element of one long row that has a rank, found with no scratch memory: by halving the range of values, and
     * counting the elements below the middle. With a NaN, it may be any number.
     */
    private static Literal valueOfRank(TensorImpl row, long rank) {
        Axes all = Axes.of("median", row);
        boolean wide = row.dtype == ScalarType.FLOAT64;
        LongFunction<Literal> value = key -> !row.dtype.isFloatingPoint()
                ? Literal.of(key)
                : Literal.of(Math.copySign(
                        wide ? Double.longBitsToDouble(Math.abs(key)) : Float.intBitsToFloat((int) Math.abs(key)),
                        (double) key));
        long infinity = wide
                ? Double.doubleToLongBits(Double.POSITIVE_INFINITY)
                : Float.floatToIntBits(Float.POSITIVE_INFINITY);
        long low = row.dtype.isFloatingPoint() ? -infinity : Reduction.MIN.whole(row);
        long high = row.dtype.isFloatingPoint() ? infinity : Reduction.MAX.whole(row);
        while (low < high) {
            long middle = low + ((high - low) >>> 1);
            Literal bound = value.apply(middle);
            double below = OpScope.call(() -> JavaArrays.item(
                    Kernels.fold("median", AT_MOST, keyType(row), Literal.of(0), ScalarType.INT64, all, row, bound)));
            if (below > (double) rank) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return value.apply(low);
    }

    public static TensorImpl permutation(long n) {
        return argsort("randperm", Creation.randomKeys("randperm", n), 0, false);
    }

    private static TensorImpl pick(String op, TensorImpl x, int dim, TensorImpl index) {
        return x.layout.rank() == 0
                ? x.copy()
                : Gathering.pick(op, x, Layout.dimension(op, dim, x.layout.rank()), index);
    }

    private static void sortRows(String op, TensorImpl lines, TensorImpl order, long wanted, boolean descending) {
        long length = lines.size(-1);
        boolean onGpu = lines.device.isAccelerator();
        long most = Math.max(length, onGpu ? ELEMENTS_AT_ONCE_ON_A_GPU : ELEMENTS_AT_ONCE);
        Pieces.forEach(lines, order, most, (rows, indices) -> {
            TensorImpl keys = Copies.copy(op, rows, keyType(rows));
            long count = keys.layout.count;
            boolean narrow = rows.dtype.itemSize() <= Integer.BYTES && length <= Integer.MAX_VALUE;
            TensorImpl spare = rows.blank(op, ScalarType.INT64, new long[] {onGpu || narrow ? 0 : 2, count});
            var sort =
                    new Backend.Sort(keys.dtype, count / length, length, Math.min(wanted, length), descending, narrow);
            try (var _ = new Pins(op, keys, spare, indices)) {
                rows.device.argsort(sort, keys.address(), indices.address(), spare.address());
            }
        });
    }

    /** Holds every element and every position exactly. */
    private static ScalarType keyType(TensorImpl x) {
        return x.dtype.isFloatingPoint() ? ScalarType.FLOAT64 : ScalarType.INT64;
    }

    private static Fold firstMatch(Expr earlier) {
        return new Fold(
                new Formula(Y.equalTo(Z).select(earlier, Y.equalTo(Y).select(X, earlier))),
                Op.MINIMUM.formula,
                Formula.COPY);
    }
}
