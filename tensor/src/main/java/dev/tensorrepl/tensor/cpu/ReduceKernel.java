package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Pass;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Runs a reduction as elementwise kernels on a small row of accumulators. The order of operations depends on shapes
 * and strides alone, so results do not change with the thread count or the vector width.
 */
final class ReduceKernel {
    private static final int ROW = Accumulators.COUNT;
    /** With more accumulators, memory lies idle while they are added up. */
    private static final int WIDEST_ALONG = 512;

    private static final int MAX_PARTS = 256;
    private static final long ELEMENTS_PER_PART = 8L * Workers.CHUNK;

    private static final int FEWEST_FOR_REPEATS = 4096;

    // Operands are the output, the accumulator, then the inputs. In a step, the output is the accumulator too.
    static final int FIRST_INPUT = 2;

    private final Thread caller = Thread.currentThread();
    private final Grid kept;
    private final Grid folded;
    private final long[] bases;
    private final long identity;
    private final int size;

    /** Whether runs go along kept dimensions, with one accumulator for each output. */
    private final boolean across;

    private final Pass clear;
    private final Pass step;
    private final @Nullable Steps steps;
    private final Pass merge;
    private final Pass finish;

    ReduceKernel(
            Fold fold,
            ScalarType compute,
            Operand identity,
            long[] shape,
            boolean[] reduced,
            Operand output,
            Operand[] inputs) {
        Operand accumulator = Accumulators.operand(compute, shape.length);
        Operand[] operands = new Operand[FIRST_INPUT + inputs.length];
        operands[0] = output;
        operands[1] = accumulator;
        System.arraycopy(inputs, 0, operands, FIRST_INPUT, inputs.length);
        this.kept = new Grid(shape, dim -> !reduced[dim], operands, FIRST_INPUT);
        this.bases = Grid.bases(operands);
        this.identity = identity.base();
        this.size = compute.itemSize();
        operands[0] = accumulator;
        this.folded = new Grid(shape, dim -> reduced[dim], operands, FIRST_INPUT);
        kept.lengthenRuns();
        folded.lengthenRuns();

        boolean keptIsDenser =
                Math.abs(kept.innerStrides()[FIRST_INPUT]) < Math.abs(folded.innerStrides()[FIRST_INPUT]);
        this.across = kept.innerSize() >= 8 && (keptIsDenser || folded.innerSize() < 64);
        long[] strides = (across ? kept : folded).innerStrides().clone();
        strides[0] = size;
        strides[1] = size;
        this.step = new Pass(fold.step(), compute, strides, operands);
        this.steps = folded.count() < FEWEST_FOR_REPEATS / Math.max(1, kept.count())
                ? null
                : Steps.of(fold.step(), compute, strides, operands);
        this.clear = new Pass(Formula.COPY, compute, new long[] {size, 0}, accumulator, identity);
        this.merge =
                new Pass(fold.merge(), compute, new long[] {size, size, size}, accumulator, accumulator, accumulator);
        this.finish = new Pass(
                fold.finish(),
                compute,
                new long[] {kept.innerStrides()[0], size, 0},
                output,
                accumulator,
                Operand.of(0L));
    }

    void run() {
        long outputs = kept.count();
        long count = folded.count();
        if (outputs == 0) {
            return;
        }
        if (across) {
            runAcross(outputs, count);
        } else if (outputs < MAX_PARTS / 4 && count >= 2 * ELEMENTS_PER_PART) {
            for (long output = 0; output < outputs; output++) {
                runInParts(output, count);
            }
        } else {
            runAlong(outputs, count);
        }
    }

    /** Folds one input that starts at an address, and returns that of the result, which the next fold overwrites. */
    long foldAt(long input) {
        return accumulate(new long[] {0, 0, input}, 0, folded.count());
    }

    private void runAcross(long outputs, long count) {
        // Narrower tiles only where there would be too few for the threads.
        int width = Math.clamp(Math.ceilDiv(outputs, Workers.threads() * 64L) * 64, 64, ROW);
        Runs.share(kept, bases, width, count, (start, length) -> {
            long row = Accumulators.address();
            clear.run(length, row, identity);
            long[] at = new long[FIRST_INPUT + Steps.COUNT * (start.length - FIRST_INPUT)];
            long i = 0;
            while (i < count && !caller.isInterrupted()) {
                i += stepsAt(start, i, 1, count - i, row, length, at);
            }
            finish.run(length, start[0], row, count);
        });
    }

    private void runAlong(long outputs, long count) {
        Workers.forEach(outputs, count, output -> {
            long[] start = startOf(output);
            finish.run(1, start[0], accumulate(start, 0, count), count);
        });
    }

    /** Shares one long reduction between the threads, and merges the parts' results in order. */
    private void runInParts(long output, long count) {
        long[] start = startOf(output);
        long length = Math.max(ELEMENTS_PER_PART, Math.ceilDiv(count, (long) MAX_PARTS * ROW) * ROW);
        int parts = (int) Math.ceilDiv(count, length);
        MemorySegment results = MemorySegment.ofArray(new byte[parts * size]);
        Workers.run(parts, count, part -> {
            long result = accumulate(start, part * length, Math.min(count, (part + 1) * length));
            MemorySegment.copy(Raw.ALL, result, results, part * size, size);
        });
        long row = Accumulators.address();
        MemorySegment.copy(results, 0, Raw.ALL, row, results.byteSize());
        collapse(row, parts);
        finish.run(1, start[0], row, count);
    }

    /** Folds a range of one output's elements, and returns the address of the result. */
    private long accumulate(long[] start, long from, long to) {
        long row = Accumulators.address();
        long run = folded.innerSize();
        // Short rows get fewer accumulators, which leaves less to collapse.
        int width = Math.clamp(Long.highestOneBit(run / 16), run >= 64 ? 64 : (int) Math.max(1, run), WIDEST_ALONG);
        clear.run(width, row, identity);
        long[] at = new long[FIRST_INPUT + Steps.COUNT * (start.length - FIRST_INPUT)];
        // Steps far apart make long streams, which the processor fetches ahead.
        long stream = steps == null || folded.rank() > 1 ? 0 : (to - from) / Steps.COUNT / width * width;
        for (long i = 0; i < stream && !caller.isInterrupted(); i += width) {
            stepsAt(start, from + i, stream, Steps.COUNT, row, width, at);
        }
        for (long i = from + Steps.COUNT * stream; i < to && !caller.isInterrupted(); ) {
            long left = Math.min(to - i, folded.rank() == 1 ? run - i : run - i % run);
            int length = (int) Math.min(width, left);
            i += (long) length * stepsAt(start, i, length, left / length, row, length, at);
        }
        collapse(row, width);
        return row;
    }

    /** Takes one step, or several if there is room for them this far apart, and returns how many. */
    private int stepsAt(long[] start, long index, long spacing, long room, long row, int length, long[] at) {
        int taken = steps != null && room >= Steps.COUNT ? Steps.COUNT : 1;
        int inputs = start.length - FIRST_INPUT;
        for (int k = taken - 1; k >= 0; k--) {
            System.arraycopy(start, 0, at, 0, start.length);
            folded.seek(at, folded.rank(), index + k * spacing);
            System.arraycopy(at, FIRST_INPUT, at, FIRST_INPUT + k * inputs, inputs);
        }
        at[0] = row;
        at[1] = row;
        if (steps == null || taken == 1) {
            step.run(length, at);
        } else {
            steps.run(length, at);
        }
        return taken;
    }

    /** Merges a row of accumulators into its first, pairwise. */
    private void collapse(long row, int width) {
        for (int left = width; left > 1; left -= left / 2) {
            merge.run(left / 2, row, row, row + (long) (left - left / 2) * size);
        }
    }

    private long[] startOf(long output) {
        long[] start = bases.clone();
        kept.seek(start, kept.rank(), output);
        return start;
    }
}
