package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.Scratch;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import java.util.List;

/** Sorting, and the positions of extremes. NaN counts as larger than any number, and equal elements keep their order. */
public final class Ordering {
    /** Rows are sorted this many elements at a time, which bounds the scratch memory unless one row is longer. */
    private static final long ELEMENTS_AT_ONCE = 1 << 20;

    private static final long ELEMENTS_AT_ONCE_ON_A_GPU = 1 << 24;

    /** The lowest position at which an element Y is the best one Z. Where there is a NaN, that is the best. */
    private static final Fold FIRST_MATCH = firstMatch(X.apply(Primitive.MIN, new Expr.Input(3)));

    private Ordering() {}

    /** Where the extreme is along one dimension or, given none, among all elements. */
    public static TensorImpl positionOf(String op, Reduction extreme, TensorImpl x, boolean keepdim, int... dims) {
        Axes axes = Axes.of(op, x, dims).requireElements(op);
        long[] steps = new long[axes.shape.length];
        long step = 1;
        for (int dim = steps.length - 1; dim >= 0; dim--) {
            steps[dim] = axes.reduced[dim] ? step : 0;
            step *= axes.reduced[dim] ? axes.shape[dim] : 1;
        }
        try (TensorImpl best = extreme.run(x, axes)) {
            return axes.finish(
                    Kernels.fold(
                            op,
                            FIRST_MATCH,
                            keyType(x),
                            Literal.of(step),
                            ScalarType.INT64,
                            axes,
                            x,
                            best,
                            Literal.counting(0, steps)),
                    keepdim);
        }
    }

    public static TensorImpl sort(TensorImpl x, int dim, boolean descending) {
        return pick("sort", x, dim, argsort("sort", x, dim, descending));
    }

    public static TensorImpl argsort(String op, TensorImpl x, int dim, boolean descending) {
        return argsort(op, x, dim, Long.MAX_VALUE, descending);
    }

    /** Only the first {@code wanted} indices along the dimension mean anything. */
    private static TensorImpl argsort(String op, TensorImpl x, int dim, long wanted, boolean descending) {
        int along = Layout.dimension(op, dim, x.open(op).layout.rank());
        TensorImpl lines = Views.transpose(Views.atLeastVector(x.detach()), along, -1);
        TensorImpl order = x.blank(op, ScalarType.INT64, lines.layout.shape);
        if (order.layout.count > 0) {
            sortRows(op, lines, order, wanted, descending);
        }
        try (Scratch scratch = new Scratch(op)) {
            TensorImpl result = Views.transpose(order, along, -1);
            return (result.layout.isDense() ? result : scratch.add(result).copy()).reshape(x.layout.shape);
        }
    }

    /** The values, and their indices. */
    public static List<TensorImpl> topk(TensorImpl x, long k, int dim, boolean largest) {
        long size = Views.atLeastVector(x.open("topk")).layout.shape[Layout.dimension("topk", dim, x.layout.rank())];
        if (k < 0 || k > size) {
            throw new IllegalArgumentException("topk: cannot take " + k + " of the " + size
                    + " elements along dimension " + dim + " of " + x.layout);
        }
        try (TensorImpl order = argsort("topk", x, dim, x.layout.rank() == 0 ? 1 : k, largest)) {
            TensorImpl indices = (x.layout.rank() == 0 ? order : order.narrow(dim, 0, k)).copy();
            return List.of(pick("topk", x, dim, indices), indices);
        }
    }

    /** The lower of the two middle elements, or NaN if there is one. */
    public static TensorImpl median(TensorImpl given, int dim, boolean keepdim) {
        Axes axes = Axes.of("median", given, dim).requireElements("median");
        TensorImpl x = Views.atLeastVector(given);
        try (TensorImpl order = argsort("median", x, dim, false);
                TensorImpl largest = Reduction.MAX.run(x, Axes.of("median", x, dim));
                TensorImpl hasNaN = Op.IS_NAN.of(largest);
                TensorImpl firstNaN = positionOf("argmax", Reduction.MAX, x, true, dim)) {
            TensorImpl middle = Op.WHERE.of(hasNaN, firstNaN, order.narrow(dim, (axes.count() - 1) / 2, 1));
            return axes.finish(pick("median", x, dim, middle).reshape(axes.keptShape()), keepdim);
        }
    }

    public static TensorImpl permutation(long n) {
        try (TensorImpl keys = Creation.randomKeys("randperm", n)) {
            return argsort("randperm", keys, 0, false);
        }
    }

    private static TensorImpl pick(String op, TensorImpl x, int dim, TensorImpl index) {
        return x.layout.rank() == 0
                ? x.copy()
                : Gathering.pick(op, x, Layout.dimension(op, dim, x.layout.rank()), index);
    }

    private static void sortRows(String op, TensorImpl lines, TensorImpl order, long wanted, boolean descending) {
        long length = lines.size(-1);
        if (lines.layout.count
                > Math.max(length, lines.device.isHost() ? ELEMENTS_AT_ONCE : ELEMENTS_AT_ONCE_ON_A_GPU)) {
            List<Layout> halves = lines.layout.halves();
            List<Layout> orderHalves = order.layout.halves();
            for (int k = 0; k < halves.size(); k++) {
                sortRows(op, lines.alias(halves.get(k)), order.alias(orderHalves.get(k)), wanted, descending);
            }
            return;
        }
        try (TensorImpl keys = Copies.copy(op, lines, keyType(lines));
                TensorImpl spare = lines.blank(
                        op, ScalarType.INT64, new long[] {lines.device.isHost() ? 2 : 0, keys.layout.count});
                var _ = new Pins(op, keys, spare, order)) {
            lines.device.argsort(
                    keys.dtype,
                    keys.layout.count / length,
                    length,
                    Math.min(wanted, length),
                    descending,
                    keys.address(),
                    order.address(),
                    spare.address());
        }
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
