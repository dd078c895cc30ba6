package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Normalization;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;

/** PyTorch's {@code nn.RMSNorm}, over the last dimension. */
public final class RMSNorm extends Layer {
    /** Ones at first. */
    public Tensor weight;

    /** NaN for the precision of the input. */
    private final double eps;

    /** With the precision of floats as its epsilon. */
    public RMSNorm(long size) {
        this(size, Double.NaN);
    }

    /** With what is added to the mean square. */
    public RMSNorm(long size, double eps) {
        weight = parameter(Tensors.ones(positive("size", size)));
        this.eps = eps;
    }

    /** For {@code [..., size]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(() -> Normalization.overLast(
                "rmsNorm",
                false,
                unwrap(x),
                unwrap(weight),
                null,
                Double.isNaN(eps) ? Functions.epsilonOf(unwrap(x)) : eps));
    }

    @Override
    String title() {
        return "RMSNorm(" + weight.size(0) + ")";
    }
}
