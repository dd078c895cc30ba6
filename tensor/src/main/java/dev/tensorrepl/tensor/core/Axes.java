package dev.tensorrepl.tensor.core;

import java.util.Arrays;

/** Some dimensions of a shape, which an op folds away. */
public final class Axes {
    public final long[] shape;
    public final boolean[] reduced;

    public Axes(long[] shape, boolean[] reduced) {
        this.shape = shape;
        this.reduced = reduced;
    }

    /** The dimensions along which one shape was broadcast to another. */
    public static Axes broadcast(long[] from, long[] to) {
        int added = to.length - from.length;
        boolean[] reduced = new boolean[to.length];
        for (int dim = 0; dim < reduced.length; dim++) {
            reduced[dim] = dim < added || from[dim - added] != to[dim];
        }
        return new Axes(to, reduced);
    }

    /** The dimensions that a user gave to {@code op}, or all if none. */
    public static Axes of(String op, TensorImpl x, int... dims) {
        int rank = x.open(op).layout.rank();
        boolean[] reduced = new boolean[Math.max(1, rank)];
        Arrays.fill(reduced, dims.length == 0);
        for (int given : dims) {
            int dim = Layout.dimension(op, given, rank);
            if (reduced[dim]) {
                throw new IllegalArgumentException(
                        op + ": dimension " + dim + " appears twice in " + Arrays.toString(dims));
            }
            reduced[dim] = true;
        }
        return new Axes(x.layout.shape, Arrays.copyOf(reduced, rank));
    }

    /** How many elements become one. */
    public long count() {
        long count = 1;
        for (int dim = 0; dim < shape.length; dim++) {
            count *= reduced[dim] ? shape[dim] : 1;
        }
        return count;
    }

    /** Returns the shape with size 1 for the folded dimensions. */
    public long[] keptShape() {
        long[] kept = new long[shape.length];
        Arrays.setAll(kept, dim -> reduced[dim] ? 1 : shape[dim]);
        return kept;
    }

    /** A new result that has the kept shape, as the user asked for it. */
    public TensorImpl finish(TensorImpl result, boolean keepdim) {
        return keepdim ? result : result.view(layout -> layout.without(dim -> reduced[dim]));
    }

    /** Refuses an empty fold, for ops such as {@code max} that have no answer for one. */
    public Axes requireElements(String op) {
        for (int dim = 0; dim < shape.length; dim++) {
            if (reduced[dim] && shape[dim] == 0) {
                throw new IllegalArgumentException(
                        op + ": dimension " + dim + " of " + Arrays.toString(shape) + " has no elements");
            }
        }
        return this;
    }
}
