package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.Primitive;
import java.util.Arrays;
import java.util.Locale;

/** The table of reductions, and how a row is applied. */
@SuppressWarnings("ImmutableEnumChecker") // Formulas are immutable.
enum Reduction {
    SUM(X.plus(Y), X.plus(Y), X),
    MEAN(X.plus(Y), X.plus(Y), X.over(Y)),
    MAX(X.apply(Primitive.MAX, Y), X.apply(Primitive.MAX, Y), X),
    MIN(X.apply(Primitive.MIN, Y), X.apply(Primitive.MIN, Y), X),
    EQUAL(Y.equalTo(Z).select(X, Expr.constant(0)), X.times(Y), X);

    private final String title = name().toLowerCase(Locale.ROOT);
    private final Fold fold;

    Reduction(Expr step, Expr merge, Expr finish) {
        this.fold = new Fold(new Formula(step), new Formula(merge), new Formula(finish));
    }

    static boolean equal(Tensor a, Tensor b) {
        Tensor other = Tensor.argument(EQUAL.title, b);
        if (!Arrays.equals(a.open(EQUAL.title).layout.shape, other.layout.shape)) {
            return false;
        }
        DType compute = Promotion.common(a.dtype, other.dtype);
        try (Tensor all = EQUAL.run(compute, DType.BOOL, EQUAL.mark(a, new int[0]), a, other)) {
            return all.item() != 0;
        }
    }

    /** Reduces the given dimensions away, or all of them if none is given. */
    Tensor apply(Tensor x, int... dims) {
        boolean[] reduced = mark(x.open(title), dims);
        boolean isFloat = x.dtype.isFloatingPoint();
        if (this == MEAN && !isFloat) {
            throw new IllegalArgumentException(
                    "mean: not defined for " + x.dtype + "; convert first, as with to(FLOAT32)");
        }
        if (this == SUM || this == MEAN) {
            // Wide accumulators keep a sum of any length accurate.
            return run(isFloat ? DType.FLOAT64 : DType.INT64, isFloat ? x.dtype : DType.INT64, reduced, x);
        }
        for (int dim = 0; dim < reduced.length; dim++) {
            if (reduced[dim] && x.layout.shape[dim] == 0) {
                throw new IllegalArgumentException(
                        title + ": dimension " + dim + " of " + x.layout + " has no elements");
            }
        }
        return run(x.dtype, x.dtype, reduced, x);
    }

    private Operand identity(DType dtype) {
        return switch (this) {
            case SUM, MEAN -> Operand.of(0L);
            case EQUAL -> Operand.of(1L);
            case MAX -> dtype.isFloatingPoint() ? Operand.of(Double.NEGATIVE_INFINITY) : Operand.of(dtype.lowest);
            case MIN -> dtype.isFloatingPoint() ? Operand.of(Double.POSITIVE_INFINITY) : Operand.of(dtype.highest);
        };
    }

    private boolean[] mark(Tensor x, int[] dims) {
        int rank = x.layout.rank();
        boolean[] reduced = new boolean[Math.max(1, rank)];
        Arrays.fill(reduced, dims.length == 0);
        for (int given : dims) {
            int dim = Layout.dimension(title, given, rank);
            if (reduced[dim]) {
                throw new IllegalArgumentException(
                        title + ": dimension " + dim + " appears twice in " + Arrays.toString(dims));
            }
            reduced[dim] = true;
        }
        return Arrays.copyOf(reduced, rank);
    }

    private Tensor run(DType compute, DType dtype, boolean[] reduced, Tensor... inputs) {
        long[] shape = inputs[0].layout.shape;
        long[] keptShape = new long[shape.length];
        long[] withOnes = new long[shape.length];
        int kept = 0;
        for (int dim = 0; dim < shape.length; dim++) {
            withOnes[dim] = reduced[dim] ? 1 : shape[dim];
            if (!reduced[dim]) {
                keptShape[kept++] = shape[dim];
            }
        }
        Tensor result = inputs[0].blank(title, dtype, Arrays.copyOf(keptShape, kept));
        Operand output = result.view(Layout.dense(title, withOnes)).operand(shape.length);
        Operand[] operands = new Operand[inputs.length];
        Arrays.setAll(operands, k -> inputs[k].operand(shape.length));
        try (var _ = new Pins(title, inputs);
                var _ = new Pins(title, result)) {
            result.backend().reduce(fold, compute.arithmetic(), identity(compute), shape, reduced, output, operands);
        }
        return result;
    }
}
