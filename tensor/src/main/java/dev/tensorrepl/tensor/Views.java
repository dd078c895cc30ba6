package dev.tensorrepl.tensor;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Other shapes for the same buffer. */
final class Views {
    private Views() {}

    static Tensor transpose(Tensor x, int first, int second) {
        Layout layout = x.open("transpose").layout;
        int a = Layout.dimension("transpose", first, layout.rank());
        int b = Layout.dimension("transpose", second, layout.rank());
        return x.view(
                a == b ? layout : new Layout(swap(layout.shape, a, b), swap(layout.strides, a, b), layout.offset));
    }

    static Tensor transposeMatrix(Tensor x) {
        if (x.layout.rank() > 2) {
            throw new IllegalArgumentException("t: " + x.layout + " has more than 2 dimensions; use transpose(a, b)");
        }
        return transpose(x, 0, -1);
    }

    static Tensor insertDimension(Tensor x, int dim) {
        return x.view(new Layout(insertOne(x.layout.shape, dim), insertOne(x.layout.strides, dim), x.layout.offset));
    }

    static Tensor reshape(Tensor x, long[] given) {
        Layout old = x.open("reshape").layout;
        Layout dense = resolve(old, given);
        long[] strides = old.isDense() ? dense.strides : stridesOver(old, dense.shape);
        return strides == null ? x.copy().view(dense) : x.view(new Layout(dense.shape, strides, old.offset));
    }

    /** The dense layout of a shape that has as many elements as the old one, with its -1 worked out. */
    private static Layout resolve(Layout old, long[] given) {
        String failure = "reshape: cannot reshape " + old + " to " + Arrays.toString(given) + ": ";
        long[] shape = given.clone();
        int open = -1;
        for (int dim = 0; dim < shape.length; dim++) {
            if (shape[dim] < -1 || (shape[dim] == -1 && open >= 0)) {
                throw new IllegalArgumentException(failure + "one size may be -1, and no other may be negative");
            }
            if (shape[dim] == -1) {
                open = dim;
                shape[dim] = 1;
            }
        }
        Layout known = Layout.dense("reshape", shape);
        if (open < 0) {
            if (known.count != old.count) {
                throw new IllegalArgumentException(failure + "that is " + known.count + " elements, not " + old.count);
            }
            return known;
        }
        if (known.count == 0 || old.count % known.count != 0) {
            throw new IllegalArgumentException(failure + "no single size for -1 gives " + old.count + " elements");
        }
        shape[open] = old.count / known.count;
        return Layout.dense("reshape", shape);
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

    private static long[] swap(long[] values, int a, int b) {
        long[] swapped = values.clone();
        swapped[a] = values[b];
        swapped[b] = values[a];
        return swapped;
    }

    private static long[] insertOne(long[] values, int at) {
        long[] longer = new long[values.length + 1];
        Arrays.setAll(longer, i -> i < at ? values[i] : i == at ? 1 : values[i - 1]);
        return longer;
    }
}
