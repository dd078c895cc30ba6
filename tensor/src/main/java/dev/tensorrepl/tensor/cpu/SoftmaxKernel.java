package dev.tensorrepl.tensor.cpu;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;

import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Halves;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Pass;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.Workers;

/** Takes all steps of a softmax on one row before the next, so that only the first waits for memory. */
final class SoftmaxKernel {
    /** On shorter rows, passes over the whole tensor are faster. */
    static final int SHORTEST_ROW = 256;

    private static final Formula LARGER = new Formula(X.apply(Primitive.MAX, Y));
    private static final Formula SUM = new Formula(X.plus(Y));
    private static final Formula SHIFTED_EXP = new Formula(X.minus(Y).apply(Primitive.EXP));
    private static final Formula SCALED = new Formula(X.times(Y));

    private SoftmaxKernel() {}

    static boolean suits(ScalarType dtype, long length) {
        return !Halves.includes(dtype) && length >= SHORTEST_ROW && length <= 8L * Workers.CHUNK;
    }

    static void run(ScalarType dtype, long rows, int length, long input, long output) {
        long size = dtype.itemSize();
        long[] shape = {length};
        boolean[] all = {true};
        Operand row = new Operand(Operand.Kind.MEMORY, dtype, 0, new long[] {size});
        Operand[] inputs = {row};
        ReduceKernel largest = new ReduceKernel(
                new Fold(LARGER, LARGER, Formula.COPY),
                dtype,
                Operand.of(Double.NEGATIVE_INFINITY),
                shape,
                all,
                row,
                inputs);
        ReduceKernel total = new ReduceKernel(
                new Fold(SUM, SUM, Formula.COPY), ScalarType.FLOAT64, Operand.of(0L), shape, all, row, inputs);
        Pass powers = new Pass(SHIFTED_EXP, dtype, new long[] {size, size, 0}, row, row, row);
        Pass scale = new Pass(SCALED, dtype, new long[] {size, size, 0}, row, row, Operand.of(1.0));
        Workers.forEach(rows, 4L * length, index -> {
            long from = input + index * length * size;
            long to = output + index * length * size;
            powers.run(length, to, from, largest.foldAt(from));
            scale.run(length, to, to, Double.doubleToRawLongBits(1 / Raw.MEMORY.getDouble(total.foldAt(to))));
        });
    }
}
