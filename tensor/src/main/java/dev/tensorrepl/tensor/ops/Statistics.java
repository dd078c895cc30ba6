package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.backend.Expr.ZERO;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.GradFunction.Derivative;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;

/** Variances and norms. Their sums are kept in FLOAT64 until the end. */
public final class Statistics {
    private static final ScalarType WIDE = ScalarType.FLOAT64;
    private static final Expr FOURTH = new Expr.Input(3);

    private static final Fold DEVIATIONS = Reduction.summing(Y.minus(Z).squared());
    private static final Formula ROOT_OF_QUOTIENT = new Formula(X.over(Y).apply(Primitive.SQRT));
    private static final Formula SCALED_DEVIATION =
            new Formula(X.minus(Y).times(Z).over(FOURTH));
    private static final Formula OVER_TWICE = new Formula(Y.equalTo(ZERO).select(ZERO, X.over(Y.times(2))));

    private static final Fold SQUARES = Reduction.summing(Y.squared());
    private static final Fold POWERS = Reduction.summing(Y.apply(Primitive.ABS).apply(Primitive.POW, Z));

    // Its inputs are an element, the norm, its gradient, and p.
    private static final Formula EUCLIDEAN_SLOPE =
            new Formula(Y.equalTo(ZERO).select(ZERO, X.over(Y)).times(Z));
    private static final Formula SLOPE = new Formula(X.times(Y)
            .equalTo(ZERO)
            .select(
                    ZERO,
                    Op.sign(X)
                            .times(X.apply(Primitive.ABS).over(Y).apply(Primitive.POW, FOURTH.plus(-1)))
                            .times(Z)));

    private Statistics() {}

    public static TensorImpl variance(TensorImpl x, long correction, boolean keepdim, int... dims) {
        Axes axes = Axes.of("var", x, dims);
        long divisor = Math.max(0, axes.count() - correction);
        TensorImpl result = spread("var", x, axes, divisor, Op.DIV.formula);
        Autograd.link("var", result, x, (grad, saved) -> deviations(saved[0], axes, grad, divisor), x);
        return axes.finish(result, keepdim);
    }

    public static TensorImpl deviation(TensorImpl x, long correction, boolean keepdim, int... dims) {
        Axes axes = Axes.of("std", x, dims);
        long divisor = Math.max(0, axes.count() - correction);
        TensorImpl result = spread("std", x, axes, divisor, ROOT_OF_QUOTIENT);
        Derivative slope = (grad, saved) ->
                deviations(saved[0], axes, Kernels.like("std", grad, OVER_TWICE, grad, saved[1]), divisor);
        Autograd.link("std", result, x, slope, x, result);
        return axes.finish(result, keepdim);
    }

    public static TensorImpl norm(TensorImpl x, double p, boolean keepdim, int... dims) {
        Axes axes = Axes.of("norm", x.requireFloat("norm"), dims);
        if (Double.isInfinite(p) || p == 1) {
            Reduction reduction = p == 1 ? Reduction.SUM : p > 0 ? Reduction.MAX : Reduction.MIN;
            return reduction.apply(Op.ABS.of(x), keepdim, dims);
        } else if (p == 0) {
            TensorImpl counts = Reduction.COUNT_NONZERO.apply(x, keepdim, dims).to(x.dtype);
            return Autograd.link("norm", counts, x, (grad, _) -> Creation.zerosLike("norm", grad, axes.shape));
        }
        TensorImpl result = x.blank("norm", x.dtype, axes.keptShape());
        OpScope.run(() -> {
            TensorImpl sum = Kernels.sum("norm", p == 2 ? SQUARES : POWERS, WIDE, axes, x, Literal.of(p));
            Kernels.map("norm", p == 2 ? Op.SQRT.formula : Op.POW.formula, WIDE, result, sum, Literal.of(1 / p));
        });
        Formula formula = p == 2 ? EUCLIDEAN_SLOPE : SLOPE;
        Derivative slope =
                (grad, saved) -> Kernels.like("norm", saved[0], formula, saved[0], saved[1], grad, Literal.of(p));
        Autograd.link("norm", result, x, slope, x, result);
        return axes.finish(result, keepdim);
    }

    /** Works in two passes, since the difference of two large sums would cancel. */
    private static TensorImpl spread(String op, TensorImpl x, Axes axes, long divisor, Formula finish) {
        TensorImpl mean = mean(op, x.requireFloat(op), axes);
        TensorImpl sum = Kernels.sum(op, DEVIATIONS, WIDE, axes, x, mean);
        return Kernels.map(op, finish, WIDE, x.blank(op, x.dtype, sum.layout.shape), sum, Literal.of(divisor));
    }

    private static TensorImpl deviations(TensorImpl x, Axes axes, TensorImpl grad, long divisor) {
        TensorImpl mean = mean("backward", x, axes);
        TensorImpl result = x.blank("backward", x.dtype, axes.shape);
        return Kernels.map("backward", SCALED_DEVIATION, WIDE, result, x, mean, grad, Literal.of((double) divisor / 2));
    }

    private static TensorImpl mean(String op, TensorImpl x, Axes axes) {
        return Op.DIV.inPlace(Kernels.sum(op, Reduction.TOTAL, WIDE, axes, x), axes.count());
    }
}
