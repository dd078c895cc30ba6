package dev.tensorrepl.tensor;

import java.util.List;

/** PyTorch's {@code optim.Adam}: {@code new Adam(List.of(w, b), 1e-3)}. It keeps two tensors for each parameter. */
public final class Adam extends Optimizer {
    private final AdamRule rule = new AdamRule();
    private double weightDecay;

    /** With PyTorch's defaults, for tensors that were marked with {@code requiresGrad_()}. */
    public Adam(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate, AdamRule.STATE, true);
    }

    /** The shares of the two running means that a step keeps, at first 0.9 and 0.999. Returns this optimizer. */
    public Adam betas(double beta1, double beta2) {
        rule.beta1 = setting("first beta", beta1, 1);
        rule.beta2 = setting("second beta", beta2, 1);
        return this;
    }

    /** What is added to the divisor, at first 1e-8. Returns this optimizer. */
    public Adam eps(double epsilon) {
        rule.epsilon = setting("epsilon", epsilon, Double.POSITIVE_INFINITY);
        return this;
    }

    /** Adds this share of each parameter to its gradient. Returns this optimizer. */
    public Adam weightDecay(double weightDecay) {
        this.weightDecay = setting("weight decay", weightDecay, Double.POSITIVE_INFINITY);
        return this;
    }

    @Override
    protected void update(int index, Tensor parameter, Tensor grad) {
        rule.update(stateOf(index, parameter), parameter, grad, learningRate(), weightDecay, 0);
    }
}
