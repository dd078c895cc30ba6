package dev.tensorrepl.tensor;

import java.util.Arrays;

/** How indices map to positions in a buffer, counted in elements. Immutable: the arrays are never changed. */
final class Layout {
    static final int MOST_DIMENSIONS = 64;

    /** Keeps every size in bytes, in any dtype, within a long. */
    private static final long MOST_ELEMENTS = 1L << 59;

    final long[] shape;
    final long[] strides;
    final long offset;
    final long count;

    Layout(long[] shape, long[] strides, long offset) {
        long product = 1;
        for (long size : shape) {
            product *= size;
        }
        this.shape = shape;
        this.strides = strides;
        this.offset = offset;
        this.count = product;
    }

    /** The row-major layout of a shape that a user gave to {@code op}. It takes the array over. */
    static Layout dense(String op, long[] shape) {
        requireRank(op, shape.length);
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            if (shape[dim] < 0) {
                throw new IllegalArgumentException(
                        op + ": the shape " + Arrays.toString(shape) + " has the negative size " + shape[dim]);
            }
            long size = Math.max(1, shape[dim]);
            if (Math.multiplyHigh(stride, size) != 0 || Long.compareUnsigned(stride * size, MOST_ELEMENTS) > 0) {
                throw new IllegalArgumentException(
                        op + ": the shape " + Arrays.toString(shape) + " is too large: its size in bytes overflows");
            }
            strides[dim] = stride;
            stride *= size;
        }
        return new Layout(shape, strides, 0);
    }

    static void requireRank(String op, int rank) {
        if (rank > MOST_DIMENSIONS) {
            throw new IllegalArgumentException(
                    op + ": a tensor has at most " + MOST_DIMENSIONS + " dimensions, not " + rank);
        }
    }

    /** The shape that two shapes broadcast to. */
    static long[] broadcast(String op, long[] a, long[] b) {
        if (Arrays.equals(a, b)) {
            return a;
        }
        long[] shape = new long[Math.max(a.length, b.length)];
        for (int back = 1; back <= shape.length; back++) {
            long left = back <= a.length ? a[a.length - back] : 1;
            long right = back <= b.length ? b[b.length - back] : 1;
            if (left != right && left != 1 && right != 1) {
                throw new IllegalArgumentException(op + ": cannot broadcast " + Arrays.toString(a) + " with "
                        + Arrays.toString(b) + ": the sizes " + left + " and " + right + " differ, and neither is 1");
            }
            shape[shape.length - back] = left == 1 ? right : left;
        }
        return shape;
    }

    /** A dimension that may count from the end, as an index. As in PyTorch, a scalar accepts 0 and -1. */
    static int dimension(String op, int dim, int rank) {
        int range = Math.max(1, rank);
        if (dim < -range || dim >= range) {
            throw new IndexOutOfBoundsException(
                    op + ": dimension " + dim + " is out of range; expected " + -range + " to " + (range - 1));
        }
        return Math.floorMod(dim, range);
    }

    int rank() {
        return shape.length;
    }

    boolean isDense() {
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            if (shape[dim] != 1 && strides[dim] != stride) {
                return count == 0;
            }
            stride *= shape[dim];
        }
        return true;
    }

    Layout narrow(int dim, long start, long length) {
        long[] narrowed = shape.clone();
        narrowed[dim] = length;
        return new Layout(narrowed, strides, offset + start * strides[dim]);
    }

    /** The strides in bytes of this layout when it is broadcast to a rank. */
    long[] byteStrides(int rank, int itemSize) {
        long[] bytes = new long[rank];
        for (int dim = 0; dim < shape.length; dim++) {
            bytes[rank - shape.length + dim] = shape[dim] == 1 ? 0 : strides[dim] * itemSize;
        }
        return bytes;
    }

    /** Whether writing one layout element by element could change what the other has yet to read. */
    boolean clashesWith(Layout other) {
        boolean same =
                offset == other.offset && Arrays.equals(shape, other.shape) && Arrays.equals(strides, other.strides);
        return !same && reach(-1) <= other.reach(1) && other.reach(-1) <= reach(1);
    }

    /** The highest position for 1, the lowest for -1. */
    private long reach(int direction) {
        long position = offset;
        for (int dim = 0; dim < shape.length; dim++) {
            if (Long.signum(strides[dim]) == direction) {
                position += (shape[dim] - 1) * strides[dim];
            }
        }
        return position;
    }

    @Override
    public String toString() {
        return Arrays.toString(shape);
    }
}
