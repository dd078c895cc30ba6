package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.GradFunction.Derivative;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;

/** Sums of exponentials. Each takes the largest element out first, so that nothing overflows. */
public final class Softmax {
    private static final Formula SHIFTED_EXP = new Formula(X.minus(Y).apply(Primitive.EXP));
    private static final Formula SHIFTED_LOG = new Formula(X.minus(Y).minus(Z));
    private static final Formula LOG_PLUS = new Formula(X.apply(Primitive.LOG).plus(Y));
    private static final Formula UNLESS_INFINITE = new Formula(X.apply(Primitive.ABS)
            .equalTo(Expr.constant(Double.POSITIVE_INFINITY))
            .select(Expr.ZERO, X));

    private static final Formula SOFTMAX_SLOPE = new Formula(X.minus(Z).times(Y));
    private static final Formula LOG_SOFTMAX_SLOPE =
            new Formula(X.minus(Y.apply(Primitive.EXP).times(Z)));
    private static final Formula LOG_SUM_SLOPE =
            new Formula(X.minus(Y).apply(Primitive.EXP).times(Z));

    private Softmax() {}

    public static TensorImpl softmax(TensorImpl x, int dim) {
        String op = "softmax";
        Axes axes = Axes.of(op, x.requireFloat(op), dim);
        TensorImpl result = x.blank(op, x.dtype, x.layout.shape);
        if (!tryInOneGo(x, axes, result)) {

            TensorImpl powers = x.dtype.isHalf() ? x.blank(op, ScalarType.FLOAT32, x.layout.shape) : result;
            Kernels.map(op, SHIFTED_EXP, x.dtype, powers, x, largest(op, x, axes));
            Kernels.map(op, Op.DIV.formula, x.dtype, result, powers, Reduction.SUM.run(powers, axes));
        }
        return Autograd.link(op, result, x, (grad, saved) -> softmaxGradient(grad, saved[0], axes), result);
    }

    private static TensorImpl softmaxGradient(TensorImpl grad, TensorImpl result, Axes axes) {
        TensorImpl dot = Kernels.sum("softmax", Reduction.DOT, grad.dtype.arithmetic(), axes, grad, result);
        return Kernels.like("softmax", grad, SOFTMAX_SLOPE, grad, result, dot);
    }

    private static boolean tryInOneGo(TensorImpl x, Axes axes, TensorImpl result) {
        if (x.layout.count == 0 || x.layout.rank() == 0 || !axes.reduced[x.layout.rank() - 1] || !x.layout.isDense()) {
            return false;
        }
        try (var _ = new Pins("softmax", x, result)) {
            return x.device.softmax(
                    x.dtype, x.layout.count / axes.count(), axes.count(), x.address(), result.address());
        }
    }

    public static TensorImpl logSoftmax(String op, TensorImpl x, int dim) {
        Axes axes = Axes.of(op, x.requireFloat(op), dim);
        TensorImpl result = OpScope.step(() -> {
            TensorImpl largest = largest(op, x, axes);
            TensorImpl sum = sumOfPowers(op, x, largest, axes);
            Kernels.map(op, Op.LOG.formula, sum.dtype, sum, sum);
            return Kernels.like(op, x, SHIFTED_LOG, x, largest, sum);
        });
        Derivative slope = (grad, saved) ->
                Kernels.like(op, grad, LOG_SOFTMAX_SLOPE, grad, saved[0], Reduction.SUM.run(grad, axes));
        return Autograd.link(op, result, x, slope, result);
    }

    public static TensorImpl logSumExp(TensorImpl given, boolean keepdim, int... dims) {
        String op = "logSumExp";
        Axes axes = Axes.of(op, given, dims);
        TensorImpl x = given.dtype.isFloatingPoint() ? given : given.to(ScalarType.FLOAT32);
        TensorImpl largest = largest(op, x, axes);
        TensorImpl sum = sumOfPowers(op, x, Kernels.map(op, UNLESS_INFINITE, x.dtype, largest, largest), axes);
        TensorImpl result = Kernels.like(op, largest, LOG_PLUS, sum, largest);
        Derivative slope = (grad, saved) -> Kernels.like(op, saved[0], LOG_SUM_SLOPE, saved[0], saved[1], grad);
        Autograd.link(op, result, x, slope, x, result);
        return axes.finish(result, keepdim);
    }

    private static TensorImpl largest(String op, TensorImpl x, Axes axes) {
        return axes.count() == 0 ? Creation.zerosLike(op, x, axes.keptShape()) : Reduction.MAX.run(x, axes);
    }

    private static TensorImpl sumOfPowers(String op, TensorImpl x, TensorImpl largest, Axes axes) {
        return OpScope.step(() -> {
            TensorImpl powers = x.blank(op, x.dtype.arithmetic(), x.layout.shape);
            return Reduction.SUM.run(Kernels.map(op, SHIFTED_EXP, x.dtype, powers, x, largest), axes);
        });
    }
}
