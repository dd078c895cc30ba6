package dev.tensorrepl.nn;

import static dev.tensorrepl.nn.Functions.optional;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Convolution;
import dev.tensorrepl.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** PyTorch's {@code nn.Conv1d}. */
public final class Conv1d extends Layer {
    /** Its shape is {@code [out, in / groups, size]}. */
    public Tensor weight;

    /** It is null if the layer has no bias. */
    public @Nullable Tensor bias;

    private final Convolution.Options options;

    /** Makes a layer with a stride of 1 and no padding. */
    public Conv1d(long in, long out, long size) {
        this(in, out, size, 1, 0);
    }

    /** Makes a layer with a bias. */
    public Conv1d(long in, long out, long size, long stride, long padding) {
        this(in, out, size, stride, padding, 1, 1, true);
    }

    /** Makes a layer with all of PyTorch's arguments, in its order. */
    public Conv1d(long in, long out, long size, long stride, long padding, long dilation, long groups, boolean bias) {
        this.options =
                new Convolution.Options(1, positive("stride", stride), padding, positive("dilation", dilation), groups);
        this.weight = kernel(in, out, size, options);
        this.bias = bias ? uniform(boundOf(weight.shape()), out) : null;
    }

    /** Convolves {@code [batch, in, length]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> Convolution.apply(input, unwrap(weight), optional(bias), options));
    }

    @Override
    String title() {
        return "Conv1d(" + weight.size(1) * options.groups() + ", " + weight.size(0) + ", " + weight.size(2) + ")";
    }
}
