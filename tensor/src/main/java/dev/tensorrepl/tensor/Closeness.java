package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import java.util.Arrays;

/** Whether tensors are the same, exactly or within a tolerance. */
final class Closeness {
    static final double RELATIVE = 1e-5;
    static final double ABSOLUTE = 1e-8;

    private static final Fold EQUAL =
            new Fold(new Formula(Y.equalTo(Z).select(X, Expr.ZERO)), Op.MUL.formula, Formula.COPY);
    private static final Formula CLOSE = close(X.minus(Y).apply(Primitive.ABS), Z, new Expr.Input(3));

    private Closeness() {}

    static boolean equal(Tensor a, Tensor b) {
        if (!Arrays.equals(a.open("equal").beside("equal", b).layout.shape, b.layout.shape)) {
            return false;
        }
        DType compute = Promotion.common(a.dtype, b.dtype);
        try (Tensor all = Kernels.fold("equal", EQUAL, compute, Literal.of(1), DType.BOOL, Axes.of("equal", a), a, b)) {
            return all.item() != 0;
        }
    }

    static boolean allClose(Tensor a, Tensor b, double relative, double absolute) {
        try (Tensor close = isClose("allClose", a, b, relative, absolute)) {
            return Reduction.all(close);
        }
    }

    static Tensor isClose(String op, Tensor a, Tensor b, double relative, double absolute) {
        if (!(relative >= 0 && absolute >= 0)) {
            throw new IllegalArgumentException(
                    op + ": the tolerances " + relative + " and " + absolute + " must be 0 or more");
        }
        long[] shape = Layout.broadcast(op, a.open(op).beside(op, b).layout.shape, b.layout.shape);
        DType common = Promotion.common(a.dtype, b.dtype);
        return Kernels.map(
                op,
                CLOSE,
                common.isFloatingPoint() ? common : DType.FLOAT64,
                a.blank(op, DType.BOOL, shape),
                a,
                b,
                Literal.of(relative),
                Literal.of(absolute));
    }

    private static Formula close(Expr distance, Expr relative, Expr absolute) {
        Expr within = distance.atMost(Y.apply(Primitive.ABS).times(relative).plus(absolute))
                .holds();
        return new Formula(X.equalTo(Y)
                .select(
                        Expr.ONE,
                        distance.lessThan(Expr.constant(Double.POSITIVE_INFINITY))
                                .select(within, Expr.ZERO)));
    }
}
