package dev.tensorrepl.nn;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.Reshaping;
import dev.tensorrepl.tensor.core.TensorImpl;

/** Joins all dimensions but the first, as PyTorch's {@code nn.Flatten}. */
public final class Flatten extends Layer {
    /** It has no parameters. */
    public Flatten() {}

    /** Reshapes {@code [batch, ...]} to {@code [batch, size]}. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(
                x,
                input -> Reshaping.flatten(TensorImpl.argument("flatten", input), 1, -1)
                        .copyOrBorrowed(input));
    }
}
