package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.StridedLoop;
import dev.tensorrepl.tensor.cpu.loop.Workers;

/** Running totals along one dimension, kept in accumulators that may be wider than the output. */
final class ScanKernel {
    private static final int FEWEST_COLUMNS = 8;

    private final Thread caller = Thread.currentThread();
    private final Grid lines;
    private final long[] bases;
    private final long[] along;
    private final long length;
    private final long identity;
    private final int size;

    /** Whether neighbouring lines advance together, with one accumulator each. */
    private final boolean across;

    private final StridedLoop clear;
    private final StridedLoop step;
    private final StridedLoop store;

    ScanKernel(Backend.Scan scan, Operand output, Operand input) {
        int dim = scan.dim();
        ScalarType compute = scan.compute();
        Operand[] operands = {output, input};
        this.lines = new Grid(scan.shape(), other -> other != dim, operands, 0);
        this.bases = Grid.bases(operands);
        this.along = new long[] {output.stride(dim), input.stride(dim)};
        this.length = scan.shape()[dim];
        this.identity = scan.identity().base();
        this.size = compute.itemSize();
        this.across =
                lines.innerSize() >= FEWEST_COLUMNS && (lines.innerStrides()[0] < along[0] || length < FEWEST_COLUMNS);
        long[] strides = across ? lines.innerStrides() : along;
        Operand totals = Accumulators.operand(compute, scan.shape().length);
        this.clear = new StridedLoop(Formula.COPY, compute, new long[] {size, 0}, totals, scan.identity());
        this.step = new StridedLoop(scan.step(), compute, new long[] {size, size, strides[1]}, totals, totals, input);
        this.store = new StridedLoop(Formula.COPY, compute, new long[] {strides[0], size}, output, totals);
    }

    void run() {
        long count = lines.count();
        if (count == 0 || length == 0) {
            return;
        }
        if (across) {
            Runs.share(lines, bases, Accumulators.COUNT, length, this::runAcross);
        } else {
            Workers.forEach(count, length, this::runAlong);
        }
    }

    private void runAcross(long[] at, int columns) {
        long totals = Accumulators.address();
        clear.run(columns, totals, identity);
        for (long i = 0; i < length && !caller.isInterrupted(); i++) {
            step.run(columns, totals, totals, at[1]);
            store.run(columns, at[0], totals);
            Grid.advance(at, along, 1);
        }
    }

    private void runAlong(long line) {
        long[] at = bases.clone();
        lines.seek(at, lines.rank(), line);
        // The first accumulator carries the total over from one stretch to the next.
        long carry = Accumulators.address();
        clear.run(1, carry, identity);
        for (long left = length; left > 0 && !caller.isInterrupted(); ) {
            int count = (int) Math.min(left, Accumulators.COUNT - 1);
            step.runInOrder(count, carry + size, carry, at[1]);
            store.run(count, at[0], carry + size);
            Raw.copy(carry + (long) count * size, carry, size);
            Grid.advance(at, along, count);
            left -= count;
        }
    }
}
