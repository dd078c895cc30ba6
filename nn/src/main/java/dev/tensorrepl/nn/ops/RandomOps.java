package dev.tensorrepl.nn.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.ops.Elementwise;
import dev.tensorrepl.tensor.ops.Op;
import dev.tensorrepl.tensor.ops.Ordering;
import dev.tensorrepl.tensor.ops.Reduction;
import dev.tensorrepl.tensor.ops.Scans;
import dev.tensorrepl.tensor.ops.Searching;
import java.util.stream.LongStream;

/** The functions that draw random numbers. */
public final class RandomOps {
    private static final Formula AT_LEAST = new Formula(Y.atMost(X).holds());

    /** Its inputs are a value, whether it is kept, and the factor that makes up for the others. */
    private static final Formula KEPT = new Formula(X.times(Y.times(Z)));

    /** Turns a uniform number and a weight into a key, whose chance to be its row's largest is in proportion to the weight. */
    private static final Formula RACE =
            new Formula(Y.over(Expr.constant(Double.MIN_NORMAL).minus(X.apply(Primitive.LOG))));

    private RandomOps() {}

    /** Saves one byte for each element for the backward pass. */
    public static TensorImpl dropout(TensorImpl x, double p) {
        String op = "dropout";
        Checks.floats(op, x);
        if (!(p >= 0 && p <= 1)) {
            throw new IllegalArgumentException(op + ": the probability must be from 0 to 1, not " + p);
        } else if (p == 0) {
            return x;
        }
        TensorImpl noise = Creation.randomFloats(
                op, new Distribution.Uniform(), x.blank(op, x.dtype.arithmetic(), x.layout.shape));
        TensorImpl mask = Kernels.map(
                op, AT_LEAST, noise.dtype, x.blank(op, ScalarType.UINT8, x.layout.shape), noise, Literal.of(p));
        Literal factor = Literal.of(p == 1 ? 0 : 1 / (1 - p));
        TensorImpl result = Kernels.map(
                op, KEPT, x.dtype, x.dtype == noise.dtype ? noise : Creation.emptyLike(op, x), x, mask, factor);
        return Autograd.link(
                op, result, x, (grad, saved) -> Kernels.like(op, grad, KEPT, grad, saved[0], factor), mask);
    }

    /** Returns INT64 positions along the last dimension. */
    public static TensorImpl multinomial(TensorImpl given, long count, boolean replacement) {
        String op = "multinomial";
        TensorImpl weights = Checks.floats(op, given).detach();
        if (weights.layout.rank() < 1
                || weights.layout.rank() > 2
                || count < 1
                || weights.size(-1) < (replacement ? 1 : count)) {
            throw new IllegalArgumentException(op + ": cannot draw " + count + " from " + weights.layout
                    + (replacement ? "" : " without replacement") + "; give one row of weights, or a matrix of rows");
        }
        if (weights.device.hasElements() && weights.layout.count > 0) {
            if (!(JavaArrays.item(Reduction.MIN.apply(weights, false)) >= 0
                    && Double.isFinite(JavaArrays.item(Reduction.MAX.apply(weights, false))))) {
                throw new IllegalArgumentException(
                        op + ": a weight is negative, infinite or NaN; take the softmax of logits first");
            } else if (JavaArrays.item(Reduction.MIN.apply(Reduction.COUNT_NONZERO.apply(weights, false, -1), false))
                    < (replacement ? 1 : count)) {
                throw new IllegalArgumentException(op + ": a row has too few weights above 0 to draw " + count);
            }
        }
        if (replacement && count > 1) {
            return withReplacement(op, weights, count);
        }
        TensorImpl keys = uniform(op, weights, weights.layout.shape);
        Kernels.map(op, RACE, keys.dtype, keys, keys, weights);
        return count == 1
                ? Ordering.positionOf(op, Reduction.MAX, keys, true, -1)
                : Ordering.topk(keys, count, -1, true).get(1);
    }

    private static TensorImpl withReplacement(String op, TensorImpl weights, long count) {
        if (weights.layout.rank() == 2) {
            TensorImpl result = weights.blank(op, ScalarType.INT64, new long[] {weights.size(0), count});
            LongStream.range(0, weights.size(0))
                    .forEach(row -> OpScope.run(() -> Copies.write(
                            op, withReplacement(op, weights.select(0, row), count), result.select(0, row))));
            return result;
        }
        TensorImpl ends = Scans.cumsum(weights.to(ScalarType.FLOAT64), 0);
        return Searching.searchSorted(
                ends, Elementwise.apply(Op.MUL, uniform(op, weights, count), ends.select(0, -1)), true);
    }

    private static TensorImpl uniform(String op, TensorImpl model, long... shape) {
        return Creation.randomFloats(op, new Distribution.Uniform(), model.blank(op, ScalarType.FLOAT64, shape));
    }
}
