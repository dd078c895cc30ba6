package dev.tensorrepl.nn;

import static dev.tensorrepl.nn.Functions.optional;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Normalization;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import org.jspecify.annotations.Nullable;

/** PyTorch's {@code nn.LayerNorm}, over the last dimension. */
public final class LayerNorm extends Layer {
    /** The factors, which start as ones. */
    public Tensor weight;

    /** The offsets, which start as zeros. Set it to null for none. */
    public @Nullable Tensor bias;

    private final double eps;

    /** Makes a layer with an epsilon of 1e-5. */
    public LayerNorm(long size) {
        this(size, 1e-5);
    }

    /** Makes a layer that adds {@code eps} to the variance. */
    public LayerNorm(long size, double eps) {
        weight = parameter(Tensors.ones(positive("size", size)));
        bias = parameter(Tensors.zeros(size));
        this.eps = eps;
    }

    /** Normalizes {@code [..., size]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> Normalization.overLast("layerNorm", true, input, unwrap(weight), optional(bias), eps));
    }

    @Override
    String title() {
        return "LayerNorm(" + weight.size(0) + ")";
    }
}
