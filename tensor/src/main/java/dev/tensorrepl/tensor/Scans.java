package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Operand;

/** Running sums and products, and the differences that undo a sum. */
final class Scans {
    private Scans() {}

    static Tensor cumsum(Tensor x, int dim) {
        return Autograd.link("cumsum", scan("cumsum", x, dim, Op.ADD, 0), x, (grad, _) -> sumsFromTheEnd(grad, dim));
    }

    static Tensor cumprod(Tensor x, int dim) {
        return Autograd.link(
                "cumprod",
                scan("cumprod", x, dim, Op.MUL, 1),
                x,
                (grad, saved) -> productSlopes(grad, saved[0], dim),
                x);
    }

    static Tensor diff(Tensor x, int given) {
        int dim = Layout.dimension("diff", given, Views.requireDimensions("diff", x, 1));
        long length = Math.max(0, x.layout.shape[dim] - 1);
        Tensor later = x.narrow(dim, x.layout.shape[dim] - length, length);
        return Elementwise.apply("diff", x.dtype == DType.BOOL ? Op.NE : Op.SUB, later, x.narrow(dim, 0, length));
    }

    private static Tensor scan(String op, Tensor x, int given, Op step, long identity) {
        int dim = Layout.dimension(op, given, x.open(op).layout.rank());
        boolean isFloat = x.dtype.isFloatingPoint();
        Tensor result = x.blank(op, isFloat ? x.dtype : DType.INT64, x.layout.shape);
        long[] shape = x.layout.rank() == 0 ? new long[] {1} : x.layout.shape;
        try (var _ = new Pins(op, result, x)) {
            x.backend()
                    .scan(
                            step.formula,
                            isFloat ? DType.FLOAT64 : DType.INT64,
                            Operand.of(identity),
                            shape,
                            dim,
                            result.operand(shape.length),
                            x.operand(shape.length));
        }
        return result;
    }

    private static Tensor sumsFromTheEnd(Tensor x, int dim) {
        return Views.reversed("cumsum", cumsum(Views.reversed("cumsum", x, dim), dim), dim);
    }

    /** Dividing an element out of the products works up to the first 0. That one is left out instead. */
    private static Tensor productSlopes(Tensor grad, Tensor x, int dim) {
        Tensor zeros = x.eq(0).cumsum(dim);
        Tensor first = x.eq(0).logicalAnd(zeros.eq(1));
        Tensor before = sumsFromTheEnd(grad.mul(x.cumprod(dim)), dim).div(x);
        Tensor at = sumsFromTheEnd(grad.mul(x.maskedFill(first, 1).cumprod(dim)), dim);
        return Tensors.where(zeros.eq(0), before, Tensors.where(first, at, 0));
    }
}
