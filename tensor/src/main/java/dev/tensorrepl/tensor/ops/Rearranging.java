package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.Reshaping;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import java.util.List;

/** Copies in which elements have other places, or are left out. */
public final class Rearranging {
    private Rearranging() {}

    public static TensorImpl flip(TensorImpl x, int... dims) {
        return Views.reversed("flip", x, dims).copy();
    }

    public static TensorImpl roll(TensorImpl x, long shift, int given) {
        int dim = Layout.dimension("roll", given, Views.requireDimensions("roll", x, 1));
        long size = x.layout.shape[dim];
        long moved = size == 0 ? 0 : Math.floorMod(shift, size);
        return Joining.concatenate(
                "roll", dim, List.of(x.narrow(dim, size - moved, moved), x.narrow(dim, 0, size - moved)));
    }

    /** Where there are fewer counts than dimensions, or the reverse, the missing leading ones are taken as 1. */
    public static TensorImpl tile(TensorImpl x, long[] counts) {
        int rank = Math.max(x.open("tile").layout.rank(), counts.length);
        long[] spaced = new long[2 * rank];
        long[] repeated = new long[2 * rank];
        long[] shape = new long[rank];
        for (int back = 1; back <= rank; back++) {
            int dim = rank - back;
            spaced[2 * dim] = 1;
            repeated[2 * dim] = requireCount("tile", back <= counts.length ? counts[counts.length - back] : 1);
            spaced[2 * dim + 1] = repeated[2 * dim + 1] = back <= x.layout.rank() ? x.size(-back) : 1;
            shape[dim] = Math.multiplyExact(repeated[2 * dim], repeated[2 * dim + 1]);
        }
        return x.reshape(spaced).expand(repeated).copy().reshape(shape);
    }

    public static TensorImpl repeatInterleave(TensorImpl x, long count, int given) {
        String op = "repeatInterleave";
        int dim = Layout.dimension(op, given, Views.requireDimensions(op, x, 1));
        TensorImpl spaced = x.unsqueeze(dim + 1);
        TensorImpl repeated = spaced.expand(spaced.layout.narrow(dim + 1, 0, requireCount(op, count)).shape);
        return Reshaping.flatten(repeated.copy(), dim, dim + 1);
    }

    public static TensorImpl triangle(String op, TensorImpl x, long diagonal, boolean lower) {
        Views.requireDimensions(op, x, 2);
        TensorImpl dropped = byDiagonal(op, x, ScalarType.BOOL, lower ? Op.GT : Op.LT, diagonal);
        return Elementwise.maskedFill(op, x, dropped, 0);
    }

    /** A view in the shape of a tensor's matrices, that compares the number of each diagonal. It stores one element for each. */
    static TensorImpl byDiagonal(String op, TensorImpl x, ScalarType dtype, Op test, long diagonal) {
        long lowest = Math.max(0, x.size(-2) - 1);
        TensorImpl each = x.blank(op, dtype, new long[] {lowest + x.size(-1)});
        Kernels.map(op, test.formula, ScalarType.INT64, each, Literal.counting(-lowest, 1), Literal.of(diagonal));
        return each.alias(new Layout(new long[] {x.size(-2), x.size(-1)}, new long[] {-1, 1}, lowest));
    }

    public static TensorImpl diag(TensorImpl x) {
        if (x.open("diag").layout.rank() == 2) {
            return Views.diagonal(x, 0).copy();
        } else if (x.layout.rank() != 1) {
            throw new IllegalArgumentException("diag: " + x.layout + " is neither a vector nor a matrix");
        }
        TensorImpl matrix = Creation.zerosLike("diag", x, new long[] {x.layout.count, x.layout.count});
        Copies.assign("diag", x, Views.diagonal(matrix, 0));
        return matrix;
    }

    private static long requireCount(String op, long count) {
        if (count < 0) {
            throw new IllegalArgumentException(op + ": cannot repeat " + count + " times");
        }
        return count;
    }
}
