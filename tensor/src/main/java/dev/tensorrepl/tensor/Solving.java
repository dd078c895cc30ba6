package dev.tensorrepl.tensor;

import java.util.Arrays;

/** Systems of linear equations, and inverses. */
final class Solving {
    private Solving() {}

    static Tensor solve(Tensor a, Tensor b) {
        String op = "solve";
        long n = requireSquare(op, a.beside(op, b));
        // PyTorch's rule for telling vectors from matrices.
        boolean vectors = b.layout.rank() == 1
                || Arrays.equals(b.layout.shape, Arrays.copyOf(a.layout.shape, a.layout.rank() - 1));
        Tensor sides = vectors ? b.unsqueeze(-1) : b;
        if (sides.layout.rank() < 2 || sides.size(-2) != n || b.dtype != a.dtype) {
            throw new IllegalArgumentException(op + ": " + a.dtype + a.layout
                    + " needs a right-hand side of that dtype with " + n + " rows, not " + b.dtype + b.layout);
        }
        Tensor x = run(op, a, sides);
        Autograd.link(
                op,
                x,
                a,
                (grad, saved) ->
                        run(op, saved[0].mT(), grad).matmul(saved[1].mT()).mul_(-1),
                a,
                x);
        Autograd.link(op, x, sides, (grad, saved) -> run(op, saved[0].mT(), grad), a);
        return vectors ? x.squeeze(-1) : x;
    }

    static Tensor inverse(Tensor a) {
        long n = requireSquare("inv", a);
        try (Tensor identity = Creation.zerosLike("inv", a, new long[] {n, n})) {
            identity.diagonal().fill_(1);
            Tensor x = run("inv", a, identity);
            return Autograd.link(
                    "inv",
                    x,
                    a,
                    (grad, saved) ->
                            saved[0].mT().matmul(grad).matmul(saved[0].mT()).mul_(-1),
                    x);
        }
    }

    private static Tensor run(String op, Tensor a, Tensor b) {
        long[] batch = Products.batch(op, a.layout, b.layout);
        int n = Math.toIntExact(a.size(-1));
        int columns = Math.toIntExact(b.size(-1));
        try (Scratch scratch = new Scratch(op)) {
            // LAPACK wants columns, and overwrites both.
            Tensor factors = scratch.copy(a.mT().expand(Layout.join(batch, n, n)), a.dtype);
            Tensor x = scratch.copy(b.mT().expand(Layout.join(batch, columns, n)), a.dtype);
            Tensor pivots = scratch.add(a.blank(op, DType.INT32, new long[] {n}));
            long size = a.dtype.itemSize();
            try (var _ = new Pins(op, factors, x, pivots)) {
                for (long i = 0; i < Layout.count(batch) && x.layout.count > 0; i++) {
                    if (!a.backend()
                            .solve(
                                    a.dtype,
                                    n,
                                    columns,
                                    factors.address() + i * n * n * size,
                                    x.address() + i * n * columns * size,
                                    pivots.address())) {
                        throw new ArithmeticException(
                                op + ": " + (batch.length == 0 ? "the matrix" : "matrix " + i + " of the batch")
                                        + " is singular");
                    }
                }
            }
            return x.mT().copy();
        }
    }

    private static long requireSquare(String op, Tensor a) {
        if (a.open(op).layout.rank() < 2 || a.size(-1) != a.size(-2)) {
            throw new IllegalArgumentException(op + ": " + a.layout + " is not a square matrix, or a batch of them");
        }
        Rule.WIDE_FLOAT.computeType(op, a.dtype);
        return a.size(-1);
    }
}
