package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.Arrays;

/** Whether tensors are the same, exactly or within a tolerance. */
public final class Closeness {
    public static final double RELATIVE = 1e-5;
    public static final double ABSOLUTE = 1e-8;

    private static final Fold EQUAL =
            new Fold(new Formula(Y.equalTo(Z).select(X, Expr.ZERO)), Op.MUL.formula, Formula.COPY);
    private static final Formula CLOSE = close(X.minus(Y).apply(Primitive.ABS), Z, new Expr.Input(3));

    private Closeness() {}

    public static boolean equal(TensorImpl a, TensorImpl b) {
        if (!Arrays.equals(a.withValues("equal").beside("equal", b).layout.shape, b.layout.shape)) {
            return false;
        }
        ScalarType compute = Promotion.common(a.dtype, b.dtype);
        TensorImpl all =
                Kernels.fold("equal", EQUAL, compute, Literal.of(1), ScalarType.BOOL, Axes.of("equal", a), a, b);
        return JavaArrays.item(all) != 0;
    }

    public static boolean allClose(TensorImpl a, TensorImpl b, double relative, double absolute) {
        return Reduction.all(isClose("allClose", a.withValues("allClose"), b, relative, absolute));
    }

    public static TensorImpl isClose(String op, TensorImpl a, TensorImpl b, double relative, double absolute) {
        if (!(relative >= 0 && absolute >= 0)) {
            throw new IllegalArgumentException(
                    op + ": the tolerances " + relative + " and " + absolute + " must be 0 or more");
        }
        long[] shape = Layout.broadcast(op, a.open(op).beside(op, b).layout.shape, b.layout.shape);
        ScalarType common = Promotion.common(a.dtype, b.dtype);
        ScalarType compute = common.isFloatingPoint() ? common : ScalarType.FLOAT64;
        TensorImpl result = a.blank(op, ScalarType.BOOL, shape);
        return Kernels.map(op, CLOSE, compute, result, a, b, Literal.of(relative), Literal.of(absolute));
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
