package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Backends;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** Runs the commonest kernels on dummy floats until they count as hot. */
public final class WarmUp {
    private static final int ELEMENTS = 1 << 15;
    private static final int ROUNDS = 600;

    private WarmUp() {}

    public static void run() {
        Backend cpu = Backends.CPU;
        long[] shape = {ELEMENTS};
        try (Arena arena = Arena.ofConfined()) {
            Operand x = floats(arena);
            Operand out = floats(arena);
            for (int round = 0; round < ROUNDS; round++) {
                for (Op op : List.of(Op.ADD, Op.MUL)) {
                    cpu.map(op.formula, ScalarType.FLOAT32, shape, out, x, x);
                    cpu.map(op.formula, ScalarType.FLOAT32, shape, out, x, Operand.of(1L));
                }
                cpu.map(Op.MUL.formula, ScalarType.FLOAT32, shape, out, x, Operand.of(0.5));
                cpu.map(Op.EXP.formula, ScalarType.FLOAT32, shape, out, x);
                cpu.reduce(Reduction.SUM.fold, ScalarType.FLOAT64, Operand.of(0L), shape, new boolean[] {true}, out, x);
                cpu.random(new Distribution.Normal(), round, ScalarType.FLOAT32, x.base(), ELEMENTS);
            }
        }
    }

    private static Operand floats(Arena arena) {
        return new Operand(
                Operand.Kind.MEMORY,
                ScalarType.FLOAT32,
                arena.allocate(ValueLayout.JAVA_FLOAT, ELEMENTS).address(),
                ScalarType.FLOAT32.flatStrides);
    }
}
