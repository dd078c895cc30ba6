package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Operand;

/** Applies the rows of {@link Op}: broadcasting, promotion and allocation, then one call to the backend. */
final class Elementwise {
    private Elementwise() {}

    static Tensor apply(Op op, Tensor x) {
        DType dtype = op.resultType(x.dtype);
        Tensor result = x.open(op.title).blank(op.title, dtype, x.layout.shape);
        try (var _ = new Pins(op.title, result, x)) {
            result.compute(op.formula, dtype, x.operand(x.layout.rank()));
        }
        return result;
    }

    static Tensor apply(Op op, Tensor x, Tensor y) {
        y = Tensor.argument(op.title, y);
        DType dtype = op.resultType(Promotion.of(x, y));
        long[] shape = Layout.broadcast(op.title, x.layout.shape, y.layout.shape);
        return write(op.title, op, dtype, x.open(op.title).blank(op.title, dtype, shape), x, y);
    }

    static Tensor apply(Op op, Tensor x, Operand number) {
        DType dtype = op.resultType(Promotion.withNumber(x.dtype, number.dtype()));
        return write(op.title, op, dtype, x.open(op.title).blank(op.title, dtype, x.layout.shape), x, number);
    }

    static Tensor power(Tensor x, long exponent) {
        if (exponent < 0 && !x.dtype.isFloatingPoint()) {
            throw new IllegalArgumentException("pow: cannot raise " + x.dtype + " to the negative power " + exponent
                    + "; convert first, as with to(FLOAT32)");
        }
        return apply(exponent == 2 ? Op.SQUARE : Op.POW, x, Operand.of(exponent));
    }

    static Tensor power(Tensor x, double exponent) {
        return apply(exponent == 2 ? Op.SQUARE : exponent == 0.5 ? Op.SQRT : Op.POW, x, Operand.of(exponent));
    }

    static Tensor applyInPlace(Op op, Tensor x, Tensor y) {
        String name = op.title + "_";
        Tensor other = Tensor.argument(name, y);
        DType dtype = writable(name, op.resultType(Promotion.of(x, other)), x);
        Copies.requireFits(name, other, x);
        return Copies.withoutClash(other, x, safe -> write(name, op, dtype, x, x, safe));
    }

    static Tensor applyInPlace(Op op, Tensor x, Operand number) {
        String name = op.title + "_";
        DType dtype = writable(name, op.resultType(Promotion.withNumber(x.dtype, number.dtype())), x);
        return write(name, op, dtype, x, x, number);
    }

    private static DType writable(String name, DType result, Tensor target) {
        if (!Promotion.canWrite(result, target.dtype)) {
            throw new IllegalArgumentException(name + ": the result is " + result
                    + ", which cannot be written into this " + target.dtype + " tensor; use the form without _");
        }
        return result;
    }

    private static Tensor write(String name, Op op, DType compute, Tensor result, Tensor x, Tensor y) {
        int rank = result.layout.rank();
        try (var _ = new Pins(name, result, x, y)) {
            result.compute(op.formula, compute, x.operand(rank), y.operand(rank));
        }
        return result;
    }

    private static Tensor write(String name, Op op, DType compute, Tensor result, Tensor x, Operand number) {
        try (var _ = new Pins(name, result, x)) {
            result.compute(op.formula, compute, x.operand(result.layout.rank()), number);
        }
        return result;
    }
}
