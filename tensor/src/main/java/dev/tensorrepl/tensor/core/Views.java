package dev.tensorrepl.tensor.core;

import java.util.Arrays;
import java.util.stream.IntStream;

/** The same buffer with its dimensions reordered, added, dropped or cut. */
public final class Views {
    private Views() {}

    public static TensorImpl transpose(TensorImpl x, int first, int second) {
        int rank = x.open("transpose").layout.rank();
        int a = Layout.dimension("transpose", first, rank);
        int b = Layout.dimension("transpose", second, rank);
        return x.view(layout -> layout.reordered(rank, dim -> dim == a ? b : dim == b ? a : dim));
    }

    public static TensorImpl transposeMatrix(TensorImpl x) {
        if (x.layout.rank() > 2) {
            throw new IllegalArgumentException(
                    "t: " + x.layout + " has more than 2 dimensions; use transpose(a, b) or mT()");
        }
        return transpose(x, 0, -1);
    }

    public static TensorImpl permute(TensorImpl x, int[] dims) {
        int rank = x.open("permute").layout.rank();
        int[] order = IntStream.of(dims)
                .map(dim -> Layout.dimension("permute", dim, rank))
                .toArray();
        if (order.length != rank || IntStream.of(order).distinct().count() != rank) {
            throw new IllegalArgumentException(
                    "permute: " + Arrays.toString(dims) + " does not name each dimension of " + x.layout + " once");
        }
        return x.view(layout -> layout.reordered(rank, dim -> order[dim]));
    }

    public static TensorImpl moveDim(TensorImpl x, int source, int destination) {
        int rank = x.open("moveDim").layout.rank();
        int from = Layout.dimension("moveDim", source, rank);
        int to = Layout.dimension("moveDim", destination, rank);
        return x.view(layout -> layout.reordered(
                rank,
                dim -> dim == to ? from : dim >= from && dim < to ? dim + 1 : dim <= from && dim > to ? dim - 1 : dim));
    }

    public static TensorImpl unsqueeze(TensorImpl x, int given) {
        int rank = x.open("unsqueeze").layout.rank() + 1;
        Layout.requireRank("unsqueeze", rank);
        int added = Layout.dimension("unsqueeze", given, rank);
        return x.view(layout -> layout.reordered(rank, dim -> dim < added ? dim : dim == added ? Layout.NEW : dim - 1));
    }

    public static TensorImpl squeeze(TensorImpl x, int... dims) {
        Axes axes = Axes.of("squeeze", x, dims);
        return x.view(layout -> layout.without(dim -> axes.reduced[dim] && axes.shape[dim] == 1));
    }

    public static TensorImpl expand(TensorImpl x, long[] given) {
        int added = given.length - x.open("expand").layout.rank();
        long[] shape = given.clone();
        boolean possible = added >= 0;
        for (int dim = added; possible && dim < shape.length; dim++) {
            long old = x.layout.shape[dim - added];
            shape[dim] = shape[dim] == -1 ? old : shape[dim];
            possible = old == 1 || old == shape[dim];
        }
        if (!possible) {
            throw new IllegalArgumentException("expand: cannot expand " + x.layout + " to " + Arrays.toString(given)
                    + ": only sizes of 1 can grow");
        }
        Layout.dense("expand", shape);
        return x.view(layout -> new Layout(shape, layout.byteStrides(shape.length, 1), layout.offset));
    }

    public static TensorImpl narrow(TensorImpl x, int given, long from, long length) {
        int dim = Layout.dimension("narrow", given, requireDimensions("narrow", x, 1));
        long size = x.layout.shape[dim];
        long start = from < 0 ? from + size : from;
        if (start < 0 || length < 0 || length > size - start) {
            throw new IndexOutOfBoundsException("narrow: dimension " + dim + " of " + x.layout + " does not have "
                    + length + " elements from " + from + " on");
        }
        return x.view(layout -> layout.narrow(dim, length == 0 ? 0 : start, length));
    }

    public static TensorImpl select(TensorImpl x, int given, long index) {
        int picked = Layout.dimension("select", given, requireDimensions("select", x, 1));
        long position = x.layout.position("select", picked, index);
        return x.view(layout -> layout.narrow(picked, position, 1).without(dim -> dim == picked));
    }

    /** Returns a diagonal of the last two dimensions. */
    public static TensorImpl diagonal(TensorImpl x, long above) {
        int rows = requireDimensions("diagonal", x, 2) - 2;
        long row = Math.clamp(-Math.max(above, -Long.MAX_VALUE), 0, x.size(-2));
        long column = Math.clamp(above, 0, x.size(-1));
        long[] shape =
                Layout.join(Arrays.copyOf(x.layout.shape, rows), Math.min(x.size(-2) - row, x.size(-1) - column));
        return x.view(layout -> {
            long[] strides = Arrays.copyOf(layout.strides, rows + 1);
            strides[rows] += layout.strides[rows + 1];
            return new Layout(
                    shape,
                    strides,
                    layout.offset
                            + (shape[rows] == 0 ? 0 : row * layout.strides[rows] + column * layout.strides[rows + 1]));
        });
    }

    public static TensorImpl reversed(String op, TensorImpl x, int... dims) {
        Axes axes = Axes.of(op, x, dims);
        return x.view(layout -> {
            long[] strides = layout.strides.clone();
            long offset = layout.offset;
            for (int dim = 0; dim < strides.length; dim++) {
                if (axes.reduced[dim] && layout.count > 0) {
                    offset += (layout.shape[dim] - 1) * strides[dim];
                    strides[dim] = -strides[dim];
                }
            }
            return new Layout(layout.shape, strides, offset);
        });
    }

    public static TensorImpl atLeastVector(TensorImpl x) {
        return x.layout.rank() == 0 ? x.unsqueeze(0) : x;
    }

    /** Returns the rank. */
    public static int requireDimensions(String op, TensorImpl x, int fewest) {
        if (x.open(op).layout.rank() < fewest) {
            throw new IllegalArgumentException(op + ": needs at least "
                    + (fewest == 1 ? "one dimension" : fewest + " dimensions") + ", but the shape is " + x.layout);
        }
        return x.layout.rank();
    }
}
