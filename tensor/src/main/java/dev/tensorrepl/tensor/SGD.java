package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.Scratch;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gradient descent, as PyTorch's {@code optim.SGD}: {@code new SGD(List.of(w, b), 0.1).momentum(0.9)}. */
public final class SGD extends Optimizer {
    private static final Formula SCALE_AND_ADD = new Formula(X.times(Y).plus(Z));

    private final @Nullable Tensor[] velocities;
    private double momentum;
    private double weightDecay;

    /** Plain descent, for tensors that were marked with {@code requiresGrad_()}. */
    public SGD(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate);
        this.velocities = new @Nullable Tensor[parameters.size()];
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
        try (Scratch scratch = new Scratch("step")) {
            TensorImpl direction = decayed(grad, parameter, weightDecay, scratch);
            if (momentum != 0) {
                Tensor velocity = velocities[index];
                if (velocity == null) {
                    velocity = velocities[index] = Tensor.wrap(Copies.copy("step", direction, direction.dtype));
                } else {
                    change(velocity, SCALE_AND_ADD, Literal.of(momentum), direction);
                }
                direction = TensorImpl.unwrap(velocity);
            }
            change(parameter, ADD_SCALED, direction, Literal.of(-learningRate()));
        }
    }
}
