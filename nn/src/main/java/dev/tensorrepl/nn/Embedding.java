package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Compositions;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;

/** A row for each integer, as PyTorch's {@code nn.Embedding}. */
public final class Embedding extends Layer {
    /** Its shape is {@code [count, size]}. */
    public Tensor weight;

    /** Makes a layer for the integers from 0 to {@code count - 1}. */
    public Embedding(long count, long size) {
        weight = parameter(Tensors.randn(positive("count", count), positive("size", size)));
    }

    /** Adds a last dimension to integers of any shape. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> Compositions.embedding(input, unwrap(weight)));
    }

    @Override
    String title() {
        return "Embedding(" + weight.size(0) + ", " + weight.size(1) + ")";
    }
}
