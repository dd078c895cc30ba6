package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Normalization;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;

/** PyTorch's {@code nn.RMSNorm}, over the last dimension. */
public final class RMSNorm extends Layer {
    /** The factors, which start as ones. */
    public Tensor weight;

    /** NaN stands for the precision of the input. */
    private final double eps;

    /** Makes a layer with the precision of floats as its epsilon. */
    public RMSNorm(long size) {
        this(size, Double.NaN);
    }

    /** Makes a layer that adds {@code eps} to the mean square. */
    public RMSNorm(long size, double eps) {
        weight = parameter(Tensors.ones(positive("size", size)));
        this.eps = eps;
    }

    /** Normalizes {@code [..., size]}. */
    @Override
    public Tensor forward(Tensor x) {
        double epsilon = Double.isNaN(eps) ? Functions.epsilonOf(unwrap(x)) : eps;
        return pass(x, input -> Normalization.overLast("rmsNorm", false, input, unwrap(weight), null, epsilon));
    }

    @Override
    String title() {
        return "RMSNorm(" + weight.size(0) + ")";
    }
}
