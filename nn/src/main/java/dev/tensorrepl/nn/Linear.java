package dev.tensorrepl.nn;

import static dev.tensorrepl.nn.Functions.optional;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Compositions;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.TensorImpl;
import org.jspecify.annotations.Nullable;

/** {@code x W^T + b}, as PyTorch's {@code nn.Linear}. */
public final class Linear extends Layer {
    /** Its shape is {@code [out, in]}. Assign another layer's to tie the two. */
    public Tensor weight;

    /** It is null if the layer has no bias. */
    public @Nullable Tensor bias;

    /** Makes a layer with a bias. */
    public Linear(long in, long out) {
        this(in, out, true);
    }

    /** Makes a layer with or without a bias. */
    public Linear(long in, long out, boolean bias) {
        double bound = 1 / Math.sqrt((double) positive("input size", in));
        this.weight = uniform(bound, positive("output size", out), in);
        this.bias = bias ? uniform(bound, out) : null;
    }

    /** Maps {@code [..., in]} to {@code [..., out]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> apply(input));
    }

    TensorImpl apply(TensorImpl x) {
        return Compositions.linear(x, unwrap(weight), optional(bias));
    }

    @Override
    String title() {
        return "Linear(" + weight.size(-1) + ", " + weight.size(0) + ")";
    }
}
