package dev.tensorrepl.nn;
import dev.tensorrepl.tensor.ops.Elementwise;
import dev.tensorrepl.tensor.ops.Op;
import dev.tensorrepl.tensor.Tensor;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static dev.tensorrepl.nn.Functions.optional;

/** {@code x.relu()} as a layer. */
public final class ReLU extends Layer {
/** It has no parameters. */
public ReLU() {}

/** For any shape. */
@Override public Tensor forward(Tensor x) { return pass(() -> Elementwise.apply(Op.RELU, unwrap(x))); }


}