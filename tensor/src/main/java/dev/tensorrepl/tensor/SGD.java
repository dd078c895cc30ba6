package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.core.Literal;
import java.util.List;

/** Gradient descent, as PyTorch's {@code optim.SGD}: {@code new SGD(List.of(w, b), 0.1).momentum(0.9)}. */
public final class SGD extends Optimizer {
    /** Of a tensor, the share of it that is kept, and another with its factor. */
    private static final Formula BLEND = new Formula(X.times(Y).plus(Z.times(new Expr.Input(3))));

    private double momentum;
    private double weightDecay;

    /** Plain descent, for tensors that were marked with {@code requiresGrad_()}. */
    public SGD(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate, List.of("momentum_buffer"), false);
    }

    /** Keeps this share of the last step, at the cost of a tensor for each parameter. Returns this optimizer. */
    public SGD momentum(double momentum) {
        this.momentum = setting("momentum", momentum, Double.POSITIVE_INFINITY);
        return this;
    }

    /** Adds this share of each parameter to its gradient. Returns this optimizer. */
    public SGD weightDecay(double weightDecay) {
        this.weightDecay = setting("weight decay", weightDecay, Double.POSITIVE_INFINITY);
        return this;
    }

    @Override
    protected void update(int index, Tensor parameter, Tensor grad) {
        if (momentum == 0) {
            change(
                    parameter,
                    BLEND,
                    Literal.of(1 - learningRate() * weightDecay),
                    unwrap(grad),
                    Literal.of(-learningRate()));
            return;
        }
        Tensor velocity = stateOf(index, parameter).tensors.getFirst();
        change(velocity, BLEND, Literal.of(momentum), unwrap(grad), Literal.of(1.0));
        if (weightDecay != 0) {
            change(velocity, BLEND, Literal.of(1.0), unwrap(parameter), Literal.of(weightDecay));
        }
        change(parameter, BLEND, Literal.of(1.0), unwrap(velocity), Literal.of(-learningRate()));
    }
}
