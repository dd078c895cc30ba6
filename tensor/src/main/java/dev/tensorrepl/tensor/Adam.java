package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.Scratch;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** PyTorch's {@code optim.Adam}: {@code new Adam(List.of(w, b), 1e-3)}. It keeps two tensors for each parameter. */
public final class Adam extends Optimizer {
    private static final Formula TOWARD = new Formula(X.plus(Y.minus(X).times(Z)));
    private static final Formula TOWARD_SQUARE =
            new Formula(X.plus(Y.squared().minus(X).times(Z)));
    private static final Formula DESCEND = descend(new Expr.Input(3), new Expr.Input(4), new Expr.Input(5));

    private final @Nullable Moments[] moments;
    private double beta1 = 0.9;
    private double beta2 = 0.999;
    private double epsilon = 1e-8;
    private double weightDecay;

    /** Running means of a gradient and its square, in at least FLOAT32, since small squares vanish in 16 bits. */
    private static final class Moments {
        final Tensor mean;
        final Tensor square;
        long steps;

        Moments(TensorImpl grad) {
            this.mean = Tensor.wrap(Creation.filled("step", grad, grad.dtype.arithmetic(), grad.layout.shape, 0));
            this.square = mean.copy();
        }
    }

    /** With PyTorch's defaults, for tensors that were marked with {@code requiresGrad_()}. */
    public Adam(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate);
        this.moments = new @Nullable Moments[parameters.size()];
    }

    /** The shares of the two running means that a step keeps, at first 0.9 and 0.999. Returns this optimizer. */
    public Adam betas(double beta1, double beta2) {
        this.beta1 = setting("first beta", beta1, 1);
        this.beta2 = setting("second beta", beta2, 1);
        return this;
    }

    /** What is added to the divisor, at first 1e-8. Returns this optimizer. */
    public Adam eps(double epsilon) {
        this.epsilon = setting("epsilon", epsilon, Double.POSITIVE_INFINITY);
        return this;
    }

    /** Adds this share of each parameter to its gradient. Returns this optimizer. */
    public Adam weightDecay(double weightDecay) {
        this.weightDecay = setting("weight decay", weightDecay, Double.POSITIVE_INFINITY);
        return this;
    }

    @Override
    protected void update(int index, Tensor parameter, Tensor grad) {
        Moments own = moments[index];
        if (own == null) {
            own = moments[index] = new Moments(TensorImpl.unwrap(grad));
        }
        try (Scratch scratch = new Scratch("step")) {
            TensorImpl direction = decayed(grad, parameter, weightDecay, scratch);
            change(own.mean, TOWARD, direction, Literal.of(1 - beta1));
            change(own.square, TOWARD_SQUARE, direction, Literal.of(1 - beta2));
        }
        // The means start at 0, and these make up for that.
        double steps = (double) ++own.steps;
        Literal rate = Literal.of(learningRate() / (1 - Math.pow(beta1, steps)));
        Literal scale = Literal.of(1 / Math.sqrt(1 - Math.pow(beta2, steps)));
        change(
                parameter,
                DESCEND,
                TensorImpl.unwrap(own.mean),
                TensorImpl.unwrap(own.square),
                rate,
                scale,
                Literal.of(epsilon));
    }

    private static Formula descend(Expr rate, Expr scale, Expr epsilon) {
        return new Formula(
                X.minus(rate.times(Y).over(Z.apply(Primitive.SQRT).times(scale).plus(epsilon))));
    }
}
