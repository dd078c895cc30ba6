package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;

/** Sums of exponentials. Each takes the largest element out first, so that nothing overflows. */
final class Softmax {
    private static final Formula SHIFTED_EXP = new Formula(X.minus(Y).apply(Primitive.EXP));
    private static final Formula SHIFTED_LOG = new Formula(X.minus(Y).minus(Z));
    private static final Formula LOG_PLUS = new Formula(X.apply(Primitive.LOG).plus(Y));
    private static final Formula UNLESS_INFINITE = new Formula(X.apply(Primitive.ABS)
            .equalTo(Expr.constant(Double.POSITIVE_INFINITY))
            .select(Expr.ZERO, X));

    private static final Fold DOT = Reduction.summing(Y.times(Z));
    private static final Formula SOFTMAX_SLOPE = new Formula(X.minus(Z).times(Y));
    private static final Formula LOG_SOFTMAX_SLOPE =
            new Formula(X.minus(Y.apply(Primitive.EXP).times(Z)));
    private static final Formula LOG_SUM_SLOPE =
            new Formula(X.minus(Y).apply(Primitive.EXP).times(Z));

    private Softmax() {}

    static Tensor softmax(Tensor x, int dim) {
        String op = "softmax";
        Axes axes = Axes.of(op, Promotion.requireFloat(op, x), dim);
        Tensor result = x.blank(op, x.dtype, x.layout.shape);
        if (!tryInOneGo(x, axes, result)) {
            try (Scratch scratch = new Scratch(op)) {
                Tensor powers = x.dtype.isHalf() ? scratch.add(x.blank(op, DType.FLOAT32, x.layout.shape)) : result;
                Kernels.map(op, SHIFTED_EXP, x.dtype, powers, x, scratch.add(largest(op, x, axes)));
                Kernels.map(op, Op.DIV.formula, x.dtype, result, powers, scratch.add(Reduction.SUM.run(powers, axes)));
            }
        }
        return Autograd.link(
                op,
                result,
                x,
                (grad, saved) -> {
                    try (Tensor dot = Kernels.fold(
                            op, DOT, DType.FLOAT64, Literal.of(0), grad.dtype.arithmetic(), axes, grad, saved[0])) {
                        return Kernels.like(op, grad, SOFTMAX_SLOPE, grad, saved[0], dot);
                    }
                },
                result);
    }

    private static boolean tryInOneGo(Tensor x, Axes axes, Tensor result) {
        if (x.layout.count == 0 || x.layout.rank() == 0 || !axes.reduced[x.layout.rank() - 1] || !x.layout.isDense()) {
            return false;
        }
        try (var _ = new Pins("softmax", x, result)) {
            return x.backend()
                    .softmax(x.dtype, x.layout.count / axes.count(), axes.count(), x.address(), result.address());
        }
    }

    static Tensor logSoftmax(String op, Tensor x, int dim) {
        Axes axes = Axes.of(op, Promotion.requireFloat(op, x), dim);
        try (Tensor largest = largest(op, x, axes);
                Tensor sum = sumOfPowers(op, x, largest, axes)) {
            Kernels.map(op, Op.LOG.formula, sum.dtype, sum, sum);
            Tensor result = Kernels.like(op, x, SHIFTED_LOG, x, largest, sum);
            return Autograd.link(
                    op,
                    result,
                    x,
                    (grad, saved) -> {
                        try (Tensor total = Reduction.SUM.run(grad, axes)) {
                            return Kernels.like(op, grad, LOG_SOFTMAX_SLOPE, grad, saved[0], total);
                        }
                    },
                    result);
        }
    }

    static Tensor logSumExp(Tensor given, boolean keepdim, int... dims) {
        String op = "logSumExp";
        Axes axes = Axes.of(op, given, dims);
        Tensor x = given.dtype.isFloatingPoint() ? given : given.to(DType.FLOAT32);
        try (Tensor largest = largest(op, x, axes);
                Tensor sum = sumOfPowers(op, x, Kernels.map(op, UNLESS_INFINITE, x.dtype, largest, largest), axes)) {
            Tensor result = Kernels.like(op, largest, LOG_PLUS, sum, largest);
            Autograd.link(
                    op,
                    result,
                    x,
                    (grad, saved) -> Kernels.like(op, saved[0], LOG_SUM_SLOPE, saved[0], saved[1], grad),
                    x,
                    result);
            return axes.finish(result, keepdim);
        }
    }

    private static Tensor largest(String op, Tensor x, Axes axes) {
        return axes.count() == 0 ? Creation.zerosLike(op, x, axes.keptShape()) : Reduction.MAX.run(x, axes);
    }

    private static Tensor sumOfPowers(String op, Tensor x, Tensor largest, Axes axes) {
        try (Tensor powers =
                Kernels.map(op, SHIFTED_EXP, x.dtype, x.blank(op, x.dtype.arithmetic(), x.layout.shape), x, largest)) {
            return Reduction.SUM.run(powers, axes);
        }
    }
}
