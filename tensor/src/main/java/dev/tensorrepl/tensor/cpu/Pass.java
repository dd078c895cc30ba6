package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;

/** A kernel with the strides that it was made for. Operand 0 is the output. */
final class Pass {
    private final Kernel kernel;
    private final long[] strides;

    Pass(Formula formula, DType compute, long[] strides, Operand... operands) {
        this.kernel = Kernel.of(formula, compute, operands, strides);
        this.strides = strides;
    }

    void run(int count, long... bases) {
        kernel.run(bases, strides, count);
    }

    /** Lets each element read what the one before it wrote. */
    void runInOrder(int count, long... bases) {
        kernel.runInOrder(bases, strides, count);
    }
}
