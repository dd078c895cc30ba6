package dev.tensorrepl.tensor.cpu.loop;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;

/** A kernel with the strides that it was made for. Operand 0 is the output. */
public final class StridedLoop {
    private final CompiledLoop kernel;
    private final long[] strides;

    public StridedLoop(Formula formula, ScalarType compute, long[] strides, Operand... operands) {
        this.kernel = CompiledLoop.of(formula, compute, operands, strides);
        this.strides = strides;
    }

    public void run(int count, long... bases) {
        kernel.run(bases, strides, count);
    }

    public void run(int count, long[] rowStrides, long rows, long... bases) {
        kernel.run(bases, strides, count, rowStrides, (int) rows);
    }

    /** Lets each element read what the one before it wrote. */
    public void runInOrder(int count, long... bases) {
        kernel.runInOrder(bases, strides, count);
    }
}
