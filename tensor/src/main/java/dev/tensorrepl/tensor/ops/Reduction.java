package dev.tensorrepl.tensor.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.backend.Expr.ONE;
import static dev.tensorrepl.tensor.backend.Expr.ZERO;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.GradFunction.Derivative;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;

/** The table of reductions that take one pass: a name, then a fold's step, merge and finish. */
@SuppressWarnings("ImmutableEnumChecker") // Formulas are immutable.
public enum Reduction {
    SUM("sum", X.plus(Y), X.plus(Y), X),
    MEAN("mean", X.plus(Y), X.plus(Y), X.over(Y)),
    PROD("prod", X.times(Y), X.times(Y), X),
    MAX("max", X.apply(Primitive.MAX, Y), X.apply(Primitive.MAX, Y), X),
    MIN("min", X.apply(Primitive.MIN, Y), X.apply(Primitive.MIN, Y), X),
    ANY("any", X.apply(Primitive.BITS_OR, Y), X.apply(Primitive.BITS_OR, Y), X),
    ALL("all", X.apply(Primitive.BITS_AND, Y), X.apply(Primitive.BITS_AND, Y), X),
    COUNT_NONZERO("countNonzero", X.plus(Y.equalTo(ZERO).fails()), X.plus(Y), X);

    public static final Fold TOTAL = summing(Y);
    public static final Fold DOT = summing(Y.times(Z));

    private static final Fold TIES = summing(Y.equalTo(Z).holds());
    private static final Formula SHARE_OF_TIES =
            new Formula(X.equalTo(Y).holds().times(Z));
    private static final Fold ZEROS = summing(Y.equalTo(ZERO).holds());
    private static final Fold PRODUCT_OF_OTHERS =
            new Fold(new Formula(X.times(Y.equalTo(ZERO).select(ONE, Y))), Op.MUL.formula, Formula.COPY);

    /** Its inputs are an element, the product of those that are not 0, and how many are. */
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
    public static Fold summing(Expr term) {
        return new Fold(new Formula(X.plus(term)), Op.ADD.formula, Formula.COPY);
    }

    static boolean all(TensorImpl x) {
        return ALL.whole(x) != 0;
    }

    public TensorImpl apply(TensorImpl x, boolean keepdim, int... dims) {
        Axes axes = Axes.of(title, x, dims);
        TensorImpl result = run(x, axes);
        if (Autograd.tracks(x)) {
            link(result, x, axes);
        }
        return axes.finish(result, keepdim);
    }

    /** Reduces all elements to a Java number. The result must not be a float. */
    long whole(TensorImpl x) {
        return OpScope.call(() -> JavaArrays.toArray(title, run(x, Axes.of(title, x)), ScalarType.INT64, long[]::new))[
                0];
    }

    /** Reduces unseen by autograd, and keeps the folded dimensions with size 1. */
    TensorImpl run(TensorImpl x, Axes axes) {
        boolean isFloat = x.dtype.isFloatingPoint();
        // Wide accumulators keep a sum of any length accurate.
        ScalarType wide = isFloat ? ScalarType.FLOAT64 : ScalarType.INT64;
        return switch (this) {
            case SUM, PROD -> fold(x, axes, wide, Literal.of(this == SUM ? 0 : 1), isFloat ? x.dtype : wide);
            case MEAN -> fold(x.requireFloat(title), axes, wide, Literal.of(0), x.dtype);
            case MAX, MIN -> fold(x, axes.requireElements(title), x.dtype, worst(x.dtype), x.dtype);
            case ANY, ALL -> fold(x, axes, ScalarType.BOOL, Literal.of(this == ANY ? 0 : 1), ScalarType.BOOL);
            case COUNT_NONZERO -> fold(x, axes, wide, Literal.of(0), ScalarType.INT64);
        };
    }

    /** Returns the value that loses against every element, from which a maximum or a minimum starts. */
    private Literal worst(ScalarType dtype) {
        return dtype.isFloatingPoint()
                ? Literal.of(this == MAX ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY)
                : Literal.of(this == MAX ? dtype.lowest : dtype.highest);
    }

    private TensorImpl fold(TensorImpl x, Axes axes, ScalarType compute, Literal identity, ScalarType dtype) {
        return Kernels.fold(title, fold, compute, identity, dtype, axes, x);
    }

    private void link(TensorImpl result, TensorImpl x, Axes axes) {
        switch (this) {
            case SUM -> Autograd.link(title, result, x, (grad, _) -> grad.expand(axes.shape));
            case MEAN -> {
                Derivative share = (grad, _) -> Op.DIV.of(grad, axes.count()).expand(axes.shape);
                Autograd.link(title, result, x, share);
            }
            case MAX, MIN ->
                Autograd.link(
                        title, result, x, (grad, saved) -> shareAmongTies(grad, saved[0], saved[1], axes), x, result);
            case PROD -> Autograd.link(title, result, x, (grad, saved) -> productWithoutEach(grad, saved[0], axes), x);
            case ANY, ALL, COUNT_NONZERO -> {}
        }
    }

    private static TensorImpl shareAmongTies(TensorImpl grad, TensorImpl x, TensorImpl best, Axes axes) {
        TensorImpl ties = Kernels.sum("backward", TIES, ScalarType.FLOAT64, axes, x, best);
        return Kernels.like("backward", x, SHARE_OF_TIES, x, best, Op.DIV.of(grad, ties));
    }

    private static TensorImpl productWithoutEach(TensorImpl grad, TensorImpl x, Axes axes) {
        ScalarType wide = ScalarType.FLOAT64;
        TensorImpl others = Kernels.fold("backward", PRODUCT_OF_OTHERS, wide, Literal.of(1), wide, axes, x);
        TensorImpl zeros = Kernels.sum("backward", ZEROS, wide, axes, x);
        TensorImpl result = x.blank("backward", x.dtype, axes.shape);
        return Kernels.map("backward", PRODUCT_WITHOUT, wide, result, x, others, zeros, grad);
    }
}
