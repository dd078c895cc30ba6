package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.backend.Expr.ONE;
import static dev.tensorrepl.tensor.backend.Expr.ZERO;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import java.util.Arrays;

/** The table of reductions that take one pass: a name, then a fold's step, merge and finish. */
@SuppressWarnings("ImmutableEnumChecker") // Formulas are immutable.
enum Reduction {
    SUM("sum", X.plus(Y), X.plus(Y), X),
    MEAN("mean", X.plus(Y), X.plus(Y), X.over(Y)),
    PROD("prod", X.times(Y), X.times(Y), X),
    MAX("max", X.apply(Primitive.MAX, Y), X.apply(Primitive.MAX, Y), X),
    MIN("min", X.apply(Primitive.MIN, Y), X.apply(Primitive.MIN, Y), X),
    ANY("any", X.apply(Primitive.BITS_OR, Y), X.apply(Primitive.BITS_OR, Y), X),
    ALL("all", X.apply(Primitive.BITS_AND, Y), X.apply(Primitive.BITS_AND, Y), X),
    COUNT_NONZERO("countNonzero", X.plus(Y.equalTo(ZERO).fails()), X.plus(Y), X);

    private static final Fold TIES = summing(Y.equalTo(Z).holds());
    private static final Formula SHARE_OF_TIES =
            new Formula(X.equalTo(Y).holds().times(Z));
    private static final Fold ZEROS = summing(Y.equalTo(ZERO).holds());
    private static final Fold PRODUCT_OF_OTHERS =
            new Fold(new Formula(X.times(Y.equalTo(ZERO).select(ONE, Y))), Op.MUL.formula, Formula.COPY);

    /** From an element, the product of those that are not 0, and how many are. */
    private static final Formula PRODUCT_WITHOUT = new Formula(Z.equalTo(ZERO)
            .select(Y.over(X), Y.times(Z.equalTo(ONE).select(X.equalTo(ZERO).holds(), ZERO)))
            .times(new Expr.Input(3)));

    private final String title;
    final Fold fold;

    Reduction(String title, Expr step, Expr merge, Expr finish) {
        this.title = title;
        this.fold = new Fold(new Formula(step), new Formula(merge), new Formula(finish));
    }

    /** Adds up a formula of the inputs Y, Z and so on. */
    static Fold summing(Expr term) {
        return new Fold(new Formula(X.plus(term)), Op.ADD.formula, Formula.COPY);
    }

    static boolean all(Tensor x) {
        return ALL.whole(x) != 0;
    }

    /** Undoes broadcasting in a gradient. */
    static Tensor sumTo(Tensor x, long[] shape) {
        if (Arrays.equals(x.layout.shape, shape)) {
            return x;
        }
        int added = x.layout.rank() - shape.length;
        boolean[] reduced = new boolean[x.layout.rank()];
        for (int dim = 0; dim < reduced.length; dim++) {
            reduced[dim] = dim < added || shape[dim - added] != x.layout.shape[dim];
        }
        return SUM.run(x, new Axes(x.layout.shape, reduced)).reshape(shape);
    }

    Tensor apply(Tensor x, boolean keepdim, int... dims) {
        Axes axes = Axes.of(title, x, dims);
        Tensor result = run(x, axes);
        if (Autograd.tracks(x)) {
            link(result, x, axes);
        }
        return axes.finish(result, keepdim);
    }

    /** Over all elements, as a Java number, for a tensor that is not of floats or a result that is not. */
    long whole(Tensor x) {
        try (Tensor result = run(x, Axes.of(title, x))) {
            return result.toLongArray()[0];
        }
    }

    /** With the folded dimensions kept, and unseen by autograd. */
    Tensor run(Tensor x, Axes axes) {
        boolean isFloat = x.dtype.isFloatingPoint();
        // Wide accumulators keep a sum of any length accurate.
        DType wide = isFloat ? DType.FLOAT64 : DType.INT64;
        return switch (this) {
            case SUM, PROD -> fold(x, axes, wide, Literal.of(this == SUM ? 0 : 1), isFloat ? x.dtype : wide);
            case MEAN -> fold(Promotion.requireFloat(title, x), axes, wide, Literal.of(0), x.dtype);
            case MAX ->
                fold(
                        x,
                        axes.requireElements(title),
                        x.dtype,
                        isFloat ? Literal.of(Double.NEGATIVE_INFINITY) : Literal.of(x.dtype.lowest),
                        x.dtype);
            case MIN ->
                fold(
                        x,
                        axes.requireElements(title),
                        x.dtype,
                        isFloat ? Literal.of(Double.POSITIVE_INFINITY) : Literal.of(x.dtype.highest),
                        x.dtype);
            case ANY, ALL -> fold(x, axes, DType.BOOL, Literal.of(this == ANY ? 0 : 1), DType.BOOL);
            case COUNT_NONZERO -> fold(x, axes, wide, Literal.of(0), DType.INT64);
        };
    }

    private Tensor fold(Tensor x, Axes axes, DType compute, Literal identity, DType dtype) {
        return Kernels.fold(title, fold, compute, identity, dtype, axes, x);
    }

    private void link(Tensor result, Tensor x, Axes axes) {
        switch (this) {
            case SUM -> Autograd.link(title, result, x, (grad, _) -> grad.expand(axes.shape));
            case MEAN ->
                Autograd.link(
                        title, result, x, (grad, _) -> grad.div(axes.count()).expand(axes.shape));
            case MAX, MIN ->
                Autograd.link(
                        title, result, x, (grad, saved) -> shareAmongTies(grad, saved[0], saved[1], axes), x, result);
            case PROD -> Autograd.link(title, result, x, (grad, saved) -> productWithoutEach(grad, saved[0], axes), x);
            case ANY, ALL, COUNT_NONZERO -> {}
        }
    }

    private static Tensor shareAmongTies(Tensor grad, Tensor x, Tensor best, Axes axes) {
        try (Tensor ties = Kernels.fold("backward", TIES, DType.FLOAT64, Literal.of(0), DType.FLOAT64, axes, x, best);
                Tensor share = grad.div(ties)) {
            return Kernels.like("backward", x, SHARE_OF_TIES, x, best, share);
        }
    }

    private static Tensor productWithoutEach(Tensor grad, Tensor x, Axes axes) {
        DType wide = DType.FLOAT64;
        try (Tensor others = Kernels.fold("backward", PRODUCT_OF_OTHERS, wide, Literal.of(1), wide, axes, x);
                Tensor zeros = Kernels.fold("backward", ZEROS, wide, Literal.of(0), wide, axes, x)) {
            return Kernels.map(
                    "backward",
                    PRODUCT_WITHOUT,
                    wide,
                    x.blank("backward", x.dtype, axes.shape),
                    x,
                    others,
                    zeros,
                    grad);
        }
    }
}
