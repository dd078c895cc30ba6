package dev.tensorrepl.tensor.backend;

import java.util.function.IntPredicate;

/** Some dimensions of several operands, outermost first, merged wherever memory allows. There is at least one. */
public final class Grid {
    private final long[] sizes;

    /** They are indexed by dimension, and then by operand. */
    private final long[][] strides;

    private int rank;

    /** The dimensions that {@code chosen} accepts, in the order that operand {@code leader} has in memory. */
    public Grid(long[] shape, IntPredicate chosen, Operand[] operands, int leader) {
        sizes = new long[shape.length + 1];
        strides = new long[shape.length + 1][];
        for (int dim = 0; dim < shape.length; dim++) {
            if (shape[dim] != 1 && chosen.test(dim)) {
                sizes[rank] = shape[dim];
                strides[rank] = new long[operands.length];
                for (int k = 0; k < operands.length; k++) {
                    strides[rank][k] = operands[k].stride(dim);
                }
                for (int d = rank++; d > 0 && Math.abs(strides[d - 1][leader]) < Math.abs(strides[d][leader]); d--) {
                    swap(d - 1, d);
                }
            }
        }
        merge();
        if (rank == 0) {
            sizes[0] = 1;
            strides[rank++] = new long[operands.length];
            for (int k = 0; k < operands.length; k++) {
                strides[0][k] = operands[k].kind() == Operand.Kind.MEMORY
                        ? operands[k].dtype().itemSize()
                        : 0;
            }
        }
    }

    public static long[] bases(Operand[] operands) {
        long[] bases = new long[operands.length];
        for (int k = 0; k < bases.length; k++) {
            bases[k] = operands[k].base();
        }
        return bases;
    }

    /** Moves every operand {@code steps} strides on. */
    public static void advance(long[] bases, long[] strides, long steps) {
        for (int k = 0; k < strides.length; k++) {
            bases[k] += strides[k] * steps;
        }
    }

    public int rank() {
        return rank;
    }

    public long size(int dim) {
        return sizes[dim];
    }

    public long[] strides(int dim) {
        return strides[dim];
    }

    public long innerSize() {
        return sizes[rank - 1];
    }

    public long[] innerStrides() {
        return strides[rank - 1];
    }

    public long count() {
        long count = 1;
        for (int dim = 0; dim < rank; dim++) {
            count *= sizes[dim];
        }
        return count;
    }

    /** Moves every operand to the position with this row-major index among the outermost {@code dims} dimensions. */
    public void seek(long[] bases, int dims, long index) {
        long rest = index;
        for (int dim = dims - 1; dim > 0; dim--) {
            advance(bases, strides[dim], rest % sizes[dim]);
            rest /= sizes[dim];
        }
        if (dims > 0) {
            advance(bases, strides[0], rest);
        }
    }

    /** Where the inner dimension is too short to be worth a call, runs go along the next one instead. */
    public boolean lengthenRuns() {
        boolean worthIt = rank > 1 && innerSize() < 8 && sizes[rank - 2] > innerSize();
        if (worthIt) {
            swap(rank - 2, rank - 1);
        }
        return worthIt;
    }

    public void swap(int a, int b) {
        long size = sizes[a];
        sizes[a] = sizes[b];
        sizes[b] = size;
        long[] stride = strides[a];
        strides[a] = strides[b];
        strides[b] = stride;
    }

    private void merge() {
        int kept = 0;
        for (int dim = 0; dim < rank; dim++) {
            if (kept > 0 && continues(kept - 1, dim)) {
                sizes[kept - 1] *= sizes[dim];
            } else {
                sizes[kept++] = sizes[dim];
            }
            strides[kept - 1] = strides[dim];
        }
        rank = kept;
    }

    private boolean continues(int outer, int inner) {
        for (int k = 0; k < strides[inner].length; k++) {
            if (strides[outer][k] != strides[inner][k] * sizes[inner]) {
                return false;
            }
        }
        return true;
    }
}
