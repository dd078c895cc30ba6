package dev.tensorrepl.tensor;

import java.util.List;

/** PyTorch's {@code optim.AdamW}: {@code new AdamW(net.parameters(), 1e-3)}. It keeps two tensors for each parameter. */
public final class AdamW extends Optimizer {
    private final AdamRule rule = new AdamRule();
    private double weightDecay = 0.01;

    /** With PyTorch's defaults, for tensors that were marked with {@code requiresGrad_()}. */
    public AdamW(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate, AdamRule.STATE, true);
    }

    /** The shares of the two running means that a step keeps, at first 0.9 and 0.999. Returns this optimizer. */
    public AdamW betas(double beta1, double beta2) {
        rule.beta1 = setting("first beta", beta1, 1);
        rule.beta2 = setting("second beta", beta2, 1);
        return this;
    }

    /** What is added to the divisor, at first 1e-8. Returns this optimizer. */
    public AdamW eps(double epsilon) {
        rule.epsilon = setting("epsilon", epsilon, Double.POSITIVE_INFINITY);
        return this;
    }

    /** Shrinks each parameter by this share of the learning rate, at first 0.01. Returns this optimizer. */
    public AdamW weightDecay(double weightDecay) {
        this.weightDecay = setting("weight decay", weightDecay, Double.POSITIVE_INFINITY);
        return this;
    }

    @Override
    protected void update(int index, Tensor parameter, Tensor grad) {
        rule.update(stateOf(index, parameter), parameter, grad, learningRate(), 0, weightDecay);
    }
}
