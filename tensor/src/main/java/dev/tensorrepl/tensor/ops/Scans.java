package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import java.util.function.UnaryOperator;

/** Running sums and products, and the differences that undo a sum. */
public final class Scans {
    private Scans() {}

    public static TensorImpl cumsum(TensorImpl x, int dim) {
        return Autograd.link("cumsum", scan("cumsum", x, dim, Op.ADD, 0), x, (grad, _) -> sumsFromTheEnd(grad, dim));
    }

    public static TensorImpl cumprod(TensorImpl x, int dim) {
        return Autograd.link(
                "cumprod",
                scan("cumprod", x, dim, Op.MUL, 1),
                x,
                (grad, saved) -> productSlopes(grad, saved[0], dim),
                x);
    }

    public static TensorImpl diff(TensorImpl x, int given) {
        int dim = Layout.dimension("diff", given, Views.requireDimensions("diff", x, 1));
        long length = Math.max(0, x.layout.shape[dim] - 1);
        TensorImpl later = x.narrow(dim, x.layout.shape[dim] - length, length);
        return Elementwise.apply("diff", x.dtype == ScalarType.BOOL ? Op.NE : Op.SUB, later, x.narrow(dim, 0, length));
    }

    private static TensorImpl scan(String op, TensorImpl x, int given, Op step, long identity) {
        int dim = Layout.dimension(op, given, x.open(op).layout.rank());
        boolean isFloat = x.dtype.isFloatingPoint();
        TensorImpl result = x.blank(op, isFloat ? x.dtype : ScalarType.INT64, x.layout.shape);
        long[] shape = x.layout.rank() == 0 ? new long[] {1} : x.layout.shape;
        ScalarType wide = isFloat ? ScalarType.FLOAT64 : ScalarType.INT64;
        var scan = new Backend.Scan(step.formula, wide, Operand.of(identity), shape, dim);
        try (var _ = new Pins(op, result, x)) {
            x.device.scan(scan, result.operand(shape.length), x.operand(shape.length));
        }
        return result;
    }

    private static TensorImpl sumsFromTheEnd(TensorImpl x, int dim) {
        return Views.reversed("cumsum", cumsum(Views.reversed("cumsum", x, dim), dim), dim);
    }

    /** Dividing an element out of the products works up to the first 0. That one is left out instead. */
    private static TensorImpl productSlopes(TensorImpl grad, TensorImpl x, int dim) {
        TensorImpl isZero = Op.EQ.of(x, 0);
        TensorImpl clean = OpScope.step(() -> Op.EQ.of(cumsum(isZero, dim), 0));
        TensorImpl first = OpScope.step(() -> Op.LOGICAL_AND.of(isZero, Op.EQ.of(cumsum(isZero, dim), 1)));
        UnaryOperator<TensorImpl> sums =
                factors -> sumsFromTheEnd(Elementwise.applyInPlace(Op.MUL, cumprod(factors, dim), grad), dim);
        TensorImpl at = OpScope.step(() -> sums.apply(Op.WHERE.of(first, Literal.of(1), x)));
        TensorImpl before = OpScope.step(() -> Elementwise.applyInPlace(Op.DIV, sums.apply(x), x));
        return Op.WHERE.of(clean, before, Op.WHERE.of(first, at, Literal.of(0)));
    }
}
