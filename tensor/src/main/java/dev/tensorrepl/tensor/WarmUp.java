package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Operand;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** Runs the commonest kernels on dummy floats until they count as hot. */
final class WarmUp {
    private static final int ELEMENTS = 1 << 15;
    private static final int ROUNDS = 600;

    private WarmUp() {}

    static void run() {
        Backend cpu = Device.CPU.backend;
        long[] shape = {ELEMENTS};
        try (Arena arena = Arena.ofConfined()) {
            Operand x = floats(arena);
            Operand out = floats(arena);
            for (int round = 0; round < ROUNDS; round++) {
                for (Op op : List.of(Op.ADD, Op.MUL)) {
                    cpu.map(op.formula, DType.FLOAT32, shape, out, x, x);
                    cpu.map(op.formula, DType.FLOAT32, shape, out, x, Operand.of(1L));
                }
                cpu.map(Op.MUL.formula, DType.FLOAT32, shape, out, x, Operand.of(0.5));
                cpu.map(Op.EXP.formula, DType.FLOAT32, shape, out, x);
                cpu.reduce(Reduction.SUM.fold, DType.FLOAT64, Operand.of(0L), shape, new boolean[] {true}, out, x);
                cpu.random(new Distribution.Normal(), round, DType.FLOAT32, x.base(), ELEMENTS);
            }
        }
    }

    private static Operand floats(Arena arena) {
        return new Operand(
                Operand.Kind.MEMORY,
                DType.FLOAT32,
                arena.allocate(ValueLayout.JAVA_FLOAT, ELEMENTS).address(),
                DType.FLOAT32.flatStrides);
    }
}
