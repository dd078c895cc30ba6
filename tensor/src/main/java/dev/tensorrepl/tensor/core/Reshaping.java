package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The same elements, in the same row-major order, under another shape. */
public final class Reshaping {
    private Reshaping() {}

    public static TensorImpl reshape(String op, TensorImpl x, long[] given, boolean mayCopy) {
        Layout dense = resolve(op, x.open(op).layout, given);
        if (over(x.layout, dense) != null && over(x.place, dense) != null) {
            return x.view(layout -> requireNonNull(over(layout, dense)));
        } else if (!mayCopy) {
            throw refusal(op, x.layout, given, "its elements are not spaced evenly enough for a view; use reshape");
        }
        return x.copy().view(_ -> dense);
    }

    public static TensorImpl flatten(TensorImpl x, int from, int to) {
        long[] shape = Views.atLeastVector(x.open("flatten")).layout.shape;
        int first = Layout.dimension("flatten", from, shape.length);
        int end = Layout.dimension("flatten", to, shape.length) + 1;
        if (first >= end) {
            throw new IllegalArgumentException("flatten: dimension " + from + " comes after " + to + " in " + x.layout);
        }
        long[] front = Layout.join(Arrays.copyOf(shape, first), Layout.count(Arrays.copyOfRange(shape, first, end)));
        return reshape("flatten", x, Layout.join(front, Arrays.copyOfRange(shape, end, shape.length)), true);
    }

    /** Returns null if the elements would have to move. */
    private static @Nullable Layout over(Layout old, Layout dense) {
        long[] strides = old.isDense() ? dense.strides : stridesOver(old, dense.shape);
        return strides == null ? null : new Layout(dense.shape, strides, old.offset);
    }

    /** The dense layout of a shape that has as many elements as the old one, with its -1 worked out. */
    private static Layout resolve(String op, Layout old, long[] given) {
        long[] shape = given.clone();
        int open = -1;
        for (int dim = 0; dim < shape.length; dim++) {
            if (shape[dim] < -1 || (shape[dim] == -1 && open >= 0)) {
                throw refusal(op, old, given, "one size may be -1, and no other may be negative");
            }
            if (shape[dim] == -1) {
                open = dim;
                shape[dim] = 1;
            }
        }
        Layout known = Layout.dense(op, shape);
        if (open < 0) {
            if (known.count != old.count) {
                throw refusal(op, old, given, "that is " + known.count + " elements, not " + old.count);
            }
            return known;
        }
        if (known.count == 0 || old.count % known.count != 0) {
            throw refusal(op, old, given, "no single size for -1 gives " + old.count + " elements");
        }
        shape[open] = old.count / known.count;
        return Layout.dense(op, shape);
    }

    /** Strides that give a new shape without moving elements: each new dimension must lie in an evenly spaced run. */
    private static long @Nullable [] stridesOver(Layout old, long[] shape) {
        long[] strides = new long[shape.length];
        int next = old.rank() - 1;
        long left = 1;
        long stride = 1;
        for (int dim = shape.length - 1; dim >= 0; dim--) {
            while (left % shape[dim] != 0) {
                if (left == 1) {
                    stride = old.strides[next];
                } else if (old.shape[next] != 1 && old.strides[next] != stride * left) {
                    return null;
                }
                left *= old.shape[next--];
            }
            strides[dim] = stride;
            stride *= shape[dim];
            left /= shape[dim];
        }
        return strides;
    }

    private static IllegalArgumentException refusal(String op, Layout old, long[] given, String reason) {
        return new IllegalArgumentException(
                op + ": cannot reshape " + old + " to " + Arrays.toString(given) + ": " + reason);
    }
}
