package dev.tensorrepl.tensor;

import java.util.Arrays;

/** Some dimensions of a shape, which an op folds away. */
final class Axes {
    final long[] shape;
    final boolean[] reduced;

    Axes(long[] shape, boolean[] reduced) {
        this.shape = shape;
        this.reduced = reduced;
    }

    /** The dimensions that a user gave to {@code op}, or all if none. */
    static Axes of(String op, Tensor x, int... dims) {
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
    long count() {
        long count = 1;
        for (int dim = 0; dim < shape.length; dim++) {
            count *= reduced[dim] ? shape[dim] : 1;
        }
        return count;
    }

    /** With size 1 for the folded dimensions. */
    long[] keptShape() {
        long[] kept = new long[shape.length];
        Arrays.setAll(kept, dim -> reduced[dim] ? 1 : shape[dim]);
        return kept;
    }

    /** A new result that has the kept shape, as the user asked for it. */
    Tensor finish(Tensor result, boolean keepdim) {
        return keepdim ? result : result.succeededBy(layout -> layout.without(dim -> reduced[dim]));
    }

    /** For ops that have no answer for nothing. */
    Axes requireElements(String op) {
        for (int dim = 0; dim < shape.length; dim++) {
            if (reduced[dim] && shape[dim] == 0) {
                throw new IllegalArgumentException(
                        op + ": dimension " + dim + " of " + Arrays.toString(shape) + " has no elements");
            }
        }
        return this;
    }
}
