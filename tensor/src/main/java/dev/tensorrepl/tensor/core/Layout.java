package dev.tensorrepl.tensor.core;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;

/** How indices map to positions in a buffer, counted in elements. Immutable: the arrays are never changed. */
public final class Layout {
    private static final int MAX_DIMENSIONS = 64;

    /** Stands for a dimension of size 1 in {@link #reordered}. */
    static final int NEW = -1;

    /** Keeps every size in bytes, in any dtype, within a long. */
    private static final long MAX_ELEMENTS = 1L << 59;

    public final long[] shape;
    public final long[] strides;
    public final long offset;
    public final long count;

    /** Whether this is exactly what {@link #dense} gives for the shape. */
    final boolean isRowMajor;

    public Layout(long[] shape, long[] strides, long offset) {
        this.shape = shape;
        this.strides = strides;
        this.offset = offset;
        this.count = count(shape);
        boolean rowMajor = offset == 0;
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            rowMajor &= strides[dim] == stride;
            stride *= Math.max(1, shape[dim]);
        }
        this.isRowMajor = rowMajor;
    }

    public static long count(long[] shape) {
        long product = 1;
        for (long size : shape) {
            product *= size;
        }
        return product;
    }

    public static long[] join(long[] front, long... back) {
        long[] shape = Arrays.copyOf(front, front.length + back.length);
        System.arraycopy(back, 0, shape, front.length, back.length);
        return shape;
    }

    /** The row-major layout of a shape that a user gave to {@code op}. It takes the array over. */
    public static Layout dense(String op, long[] shape) {
        requireRank(op, shape.length);
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            if (shape[dim] < 0) {
                throw new IllegalArgumentException(
                        op + ": the shape " + Arrays.toString(shape) + " has the negative size " + shape[dim]);
            }
            long size = Math.max(1, shape[dim]);
            if (Math.multiplyHigh(stride, size) != 0 || Long.compareUnsigned(stride * size, MAX_ELEMENTS) > 0) {
                throw new IllegalArgumentException(
                        op + ": the shape " + Arrays.toString(shape) + " is too large: its size in bytes overflows");
            }
            strides[dim] = stride;
            stride *= size;
        }
        return new Layout(shape, strides, 0);
    }

    public static void requireRank(String op, int rank) {
        if (rank > MAX_DIMENSIONS) {
            throw new IllegalArgumentException(
                    op + ": a tensor has at most " + MAX_DIMENSIONS + " dimensions, not " + rank);
        }
    }

    /** The shape that two shapes broadcast to. */
    public static long[] broadcast(String op, long[] a, long[] b) {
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
    public static int dimension(String op, int dim, int rank) {
        int range = Math.max(1, rank);
        if (dim < -range || dim >= range) {
            throw new IndexOutOfBoundsException(
                    op + ": dimension " + dim + " is out of range; expected " + -range + " to " + (range - 1));
        }
        return Math.floorMod(dim, range);
    }

    long[] flatShape() {
        return shape.length == 1 ? shape : new long[] {count};
    }

    public int rank() {
        return shape.length;
    }

    public boolean isDense() {
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            if (shape[dim] != 1 && strides[dim] != stride) {
                return count == 0;
            }
            stride *= shape[dim];
        }
        return true;
    }

    /** Returns the same shape with no gaps or repeats, from position 0 on, with each dimension in the same order and direction. */
    Layout packed() {
        if (isDense()) {
            return offset == 0 ? this : new Layout(shape, strides, 0);
        }
        long[] packed = new long[shape.length];
        long first = 0;
        for (int dim = 0; dim < shape.length; dim++) {
            packed[dim] = 1;
            for (int other = 0; other < shape.length; other++) {
                // A repeated dimension, whose stride less 1 is the largest unsigned number, goes outside.
                int order = Long.compareUnsigned(Math.abs(strides[other]) - 1, Math.abs(strides[dim]) - 1);
                packed[dim] *= order < 0 || (order == 0 && other > dim) ? shape[other] : 1;
            }
            if (strides[dim] < 0) {
                first += (shape[dim] - 1) * packed[dim];
                packed[dim] = -packed[dim];
            }
        }
        return new Layout(shape, packed, first);
    }

    public Layout narrow(int dim, long start, long length) {
        long[] narrowed = shape.clone();
        narrowed[dim] = length;
        return new Layout(narrowed, strides, offset + start * strides[dim]);
    }

    /** Returns this layout with this many dimensions, each of which is the old one that {@code source} names for it. */
    Layout reordered(int rank, IntUnaryOperator source) {
        long[] sizes = new long[rank];
        long[] steps = new long[rank];
        for (int dim = 0; dim < rank; dim++) {
            int old = source.applyAsInt(dim);
            sizes[dim] = old == NEW ? 1 : shape[old];
            steps[dim] = old == NEW ? 1 : strides[old];
        }
        return new Layout(sizes, steps, offset);
    }

    /** Returns this layout without some dimensions of size 1. */
    public Layout without(IntPredicate dropped) {
        int[] kept = new int[shape.length];
        int rank = 0;
        for (int dim = 0; dim < shape.length; dim++) {
            if (!dropped.test(dim)) {
                kept[rank++] = dim;
            }
        }
        return reordered(rank, dim -> kept[dim]);
    }

    /** Returns this layout with size 1 for the dimensions along which an element is repeated. */
    public Layout withoutRepeats() {
        Layout distinct = this;
        for (int dim = 0; dim < shape.length; dim++) {
            distinct = strides[dim] == 0 && shape[dim] > 1 ? distinct.narrow(dim, 0, 1) : distinct;
        }
        return distinct;
    }

    /** The earlier and the later elements, of which there must be more than one. */
    public List<Layout> halves() {
        int dim = 0;
        while (shape[dim] == 1) {
            dim++;
        }
        long half = shape[dim] / 2;
        return List.of(narrow(dim, 0, half), narrow(dim, half, shape[dim] - half));
    }

    boolean equalsInMemory(Layout other) {
        return offset == other.offset
                && Arrays.equals(shape, other.shape)
                && Arrays.equals(byteStrides(rank(), 1), other.byteStrides(rank(), 1));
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
        return !equalsInMemory(other) && reach(-1) <= other.reach(1) && other.reach(-1) <= reach(1);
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

    /** An index that may count from the end, as a position. */
    public long position(String op, int dim, long index) {
        long size = shape[dim];
        if (index < -size || index >= size) {
            throw new IndexOutOfBoundsException(op + ": index " + index + " is out of range for dimension " + dim
                    + " of " + this + ", which has size " + size);
        }
        return Math.floorMod(index, size);
    }
}
