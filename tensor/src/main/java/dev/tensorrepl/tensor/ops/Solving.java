package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import java.util.Arrays;

/** Systems of linear equations, and inverses. */
public final class Solving {
    private Solving() {}

    public static TensorImpl solve(TensorImpl a, TensorImpl b) {
        String op = "solve";
        long n = requireSquare(op, a.beside(op, b));
        // This is PyTorch's rule for telling vectors from matrices.
        boolean vectors = b.layout.rank() == 1
                || Arrays.equals(b.layout.shape, Arrays.copyOf(a.layout.shape, a.layout.rank() - 1));
        TensorImpl sides = vectors ? b.unsqueeze(-1) : b;
        if (sides.layout.rank() < 2 || sides.size(-2) != n || b.dtype != a.dtype) {
            throw new IllegalArgumentException(op + ": " + a.dtype + a.layout
                    + " needs a right-hand side of that dtype with " + n + " rows, not " + b.dtype + b.layout);
        }
        TensorImpl x = run(op, a, sides);
        Autograd.link(op, x, a, (grad, saved) -> negatedProduct(run(op, saved[0].mT(), grad), saved[1].mT()), a, x);
        Autograd.link(op, x, sides, (grad, saved) -> run(op, saved[0].mT(), grad), a);
        return vectors ? Views.squeeze(x, -1) : x;
    }

    public static TensorImpl inverse(TensorImpl a) {
        requireSquare("inv", a);
        TensorImpl x = run("inv", a, Rearranging.byDiagonal("inv", a, a.dtype, Op.EQ, 0));
        return Autograd.link(
                "inv",
                x,
                a,
                (grad, saved) -> negatedProduct(Products.matmul("matmul", saved[0].mT(), grad), saved[0].mT()),
                x);
    }

    private static TensorImpl negatedProduct(TensorImpl a, TensorImpl b) {
        return Op.MUL.inPlace(Products.matmul("matmul", a, b), -1);
    }

    /** The factors are freed before the solution is copied into rows. */
    private static TensorImpl run(String op, TensorImpl a, TensorImpl b) {
        return OpScope.step(
                () -> OpScope.step(() -> solveTransposed(op, a, b)).mT().copy());
    }

    private static TensorImpl solveTransposed(String op, TensorImpl a, TensorImpl b) {
        long[] batch = Products.batch(op, a.layout, b.layout);
        int n = Math.toIntExact(a.size(-1));
        int columns = Math.toIntExact(b.size(-1));

        // LAPACK wants columns, and overwrites both.
        TensorImpl factors = Copies.copy(op, a.mT().expand(Layout.join(batch, n, n)), a.dtype);
        TensorImpl x = Copies.copy(op, b.mT().expand(Layout.join(batch, columns, n)), a.dtype);
        TensorImpl pivots = a.blank(op, ScalarType.INT32, new long[] {n});
        long size = a.dtype.itemSize();
        try (var _ = new Pins(op, factors, x, pivots)) {
            for (long i = 0; i < Layout.count(batch) && x.layout.count > 0; i++) {
                if (!a.device.solve(
                        a.dtype,
                        n,
                        columns,
                        factors.address() + i * n * n * size,
                        x.address() + i * n * columns * size,
                        pivots.address())) {
                    throw new ArithmeticException(op + ": "
                            + (batch.length == 0 ? "the matrix" : "matrix " + i + " of the batch") + " is singular");
                }
            }
        }
        return x;
    }

    private static long requireSquare(String op, TensorImpl a) {
        if (a.open(op).layout.rank() < 2 || a.size(-1) != a.size(-2)) {
            throw new IllegalArgumentException(op + ": " + a.layout + " is not a square matrix, or a batch of them");
        }
        DTypeRule.WIDE_FLOAT.computeType(op, a.dtype);
        return a.size(-1);
    }
}
