package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.StridedLoop;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.util.concurrent.ThreadLocalRandom;

/** Finds the indices of some ranks in each row without sorting it: the first few with a heap, and any one by partitioning. */
final class SelectKernel {
    private static final int MOST_IN_A_HEAP = 1 << 12;
    private static final int LONGEST_TO_PARTITION = 1 << 16;
    private static final int STRETCH = Accumulators.COUNT;

    private final Thread caller;
    private final StridedLoop convert;
    private final long stride;
    private final boolean floats;
    private final boolean descending;
    private final long[] keys;
    private final long[] others;

    private SelectKernel(Thread caller, Operand input, long stride, boolean descending, int room) {
        this.caller = caller;
        this.floats = input.dtype().isFloatingPoint();
        this.stride = stride;
        this.descending = descending;
        ScalarType type = floats ? ScalarType.FLOAT64 : ScalarType.INT64;
        convert = new StridedLoop(
                Formula.COPY, type, new long[] {Long.BYTES, stride}, Accumulators.operand(type, 1), input);
        keys = new long[room];
        others = new long[room];
    }

    static boolean suits(long length, long from, long count) {
        return from == 0 ? count <= MOST_IN_A_HEAP : count == 1 && length <= LONGEST_TO_PARTITION;
    }

    static void run(long[] shape, long from, int count, boolean descending, Operand output, Operand input) {
        int last = shape.length - 1;
        long length = shape[last];
        Thread caller = Thread.currentThread();
        Operand[] operands = {output, input};
        Grid rows = new Grid(shape, dim -> dim != last, operands, 1);
        Runs.share(
                rows,
                Grid.bases(operands),
                Math.clamp(4L * Workers.CHUNK / length, 1, STRETCH),
                4 * length,
                (at, lines) -> {
                    SelectKernel kernel = new SelectKernel(
                            caller, input, input.stride(last), descending, from == 0 ? count : (int) length);
                    for (int line = 0; line < lines; line++) {
                        if (from == 0) {
                            kernel.best(at[1], length, at[0], output.stride(last));
                        } else {
                            Raw.MEMORY.putLong(at[0], kernel.indexOfRank(at[1], (int) from));
                        }
                        Grid.advance(at, rows.innerStrides(), 1);
                    }
                });
    }

    /** The heap has the worst of the best so far on top, and their indices in {@code others}. */
    private void best(long row, long length, long output, long outputStride) {
        int size = keys.length;
        for (long first = 0; first < length && !caller.isInterrupted(); first += STRETCH) {
            int count = (int) Math.min(STRETCH, length - first);
            long values = stretch(row, first, count);
            int i = 0;
            for (; i < count && first + i < size; i++) {
                // This goes from the leaves up, so that each subtree is a heap already.
                sink(size - 1 - (int) (first + i), size, key(values, i), first + i);
            }
            for (i = nextBetter(values, i, count); i < count; i = nextBetter(values, i + 1, count)) {
                sink(0, size, key(values, i), first + i);
            }
        }
        for (int left = size - 1; left >= 0; left--) {
            Raw.MEMORY.putLong(output + left * outputStride, others[0]);
            sink(0, left, keys[left], others[left]);
        }
    }

    /** Most elements fail a plain comparison, which takes less than making their keys. */
    private int nextBetter(long values, int from, int count) {
        double sign = descending ? -1 : 1;
        double bound = floats ? sign * SortKernel.number(keys[0], descending) : Double.NaN;
        for (int i = from; i < count; i++) {
            if (!(sign * Raw.MEMORY.getDouble(values + (long) i * Long.BYTES) >= bound) && key(values, i) < keys[0]) {
                return i;
            }
        }
        return count;
    }

    private void sink(int start, int size, long key, long index) {
        int at = start;
        for (int child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
            child += child + 1 < size && isWorse(child + 1, keys[child], others[child]) ? 1 : 0;
            if (!isWorse(child, key, index)) {
                break;
            }
            keys[at] = keys[child];
            others[at] = others[child];
        }
        keys[at] = key;
        others[at] = index;
    }

    private boolean isWorse(int at, long key, long index) {
        return keys[at] > key || (keys[at] == key && others[at] > index);
    }

    private int indexOfRank(long row, int rank) {
        for (int first = 0; first < keys.length; first += STRETCH) {
            int count = Math.min(STRETCH, keys.length - first);
            long values = stretch(row, first, count);
            for (int i = 0; i < count; i++) {
                keys[first + i] = key(values, i);
            }
        }
        System.arraycopy(keys, 0, others, 0, keys.length);
        int low = 0;
        int high = keys.length;
        while (true) {
            // The pivot is random, so that no order of the elements is slow.
            long pivot = others[ThreadLocalRandom.current().nextInt(low, high)];
            int below = partition(low, high, pivot);
            if (rank < below) {
                high = below;
                continue;
            }
            int atMost = pivot == Long.MAX_VALUE ? high : partition(below, high, pivot + 1);
            if (rank < atMost) {
                return indexOf(pivot, rank - below);
            }
            low = atMost;
        }
    }

    /** Moves what is below a bound to the front, with no branch to guess, and returns where that ends. */
    private int partition(int low, int high, long bound) {
        int end = low;
        for (int i = low; i < high; i++) {
            long key = others[i];
            others[i] = others[end];
            others[end] = key;
            end += key < bound ? 1 : 0;
        }
        return end;
    }

    private int indexOf(long key, int earlier) {
        int i = 0;
        for (int left = earlier; keys[i] != key || left-- > 0; ) {
            i++;
        }
        return i;
    }

    private long stretch(long row, long first, int count) {
        long values = Accumulators.address();
        convert.run(count, values, row + first * stride);
        return values;
    }

    private long key(long values, int i) {
        return SortKernel.key(Raw.MEMORY.getLong(values + (long) i * Long.BYTES), floats, descending);
    }
}
