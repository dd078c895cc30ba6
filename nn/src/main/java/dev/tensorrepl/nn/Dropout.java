package dev.tensorrepl.nn;

import dev.tensorrepl.nn.ops.RandomOps;
import dev.tensorrepl.tensor.Tensor;

/** PyTorch's {@code nn.Dropout}. It does nothing after {@code eval()}. */
public final class Dropout extends Layer {
    private final double p;

    /** Makes a layer that zeroes each element with this probability. */
    public Dropout(double p) {
        if (!(p >= 0 && p <= 1)) {
            throw new IllegalArgumentException("Dropout: the probability must be from 0 to 1, not " + p);
        }
        this.p = p;
    }

    /** Takes floats of any shape. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> RandomOps.dropout(input, isTraining() ? p : 0).copyOrBorrowed(input));
    }

    @Override
    String title() {
        return "Dropout(" + p + ")";
    }
}
