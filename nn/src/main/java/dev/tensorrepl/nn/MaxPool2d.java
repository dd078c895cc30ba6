package dev.tensorrepl.nn;

import dev.tensorrepl.nn.ops.Pooling;
import dev.tensorrepl.tensor.Tensor;

/** PyTorch's {@code nn.MaxPool2d}, with a square window. */
public final class MaxPool2d extends Layer {
    private final long size;
    private final long stride;
    private final long padding;

    /** Makes a layer with windows that do not overlap. */
    public MaxPool2d(long size) {
        this(size, size, 0);
    }

    /** Makes a layer with a stride. */
    public MaxPool2d(long size, long stride) {
        this(size, stride, 0);
    }

    /** Makes a layer with padding, which never wins. */
    public MaxPool2d(long size, long stride, long padding) {
        this.size = positive("size", size);
        this.stride = positive("stride", stride);
        this.padding = padding;
    }

    /** Pools {@code [batch, channels, height, width]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> Pooling.apply(true, input, size, stride, padding));
    }

    @Override
    String title() {
        return "MaxPool2d(" + size + ")";
    }
}
