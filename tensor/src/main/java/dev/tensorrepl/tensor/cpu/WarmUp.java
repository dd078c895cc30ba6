package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;

/** Gets the Java around the kernels linked and compiled, which otherwise makes the first large op several times slower. */
public final class WarmUp {
    private static final int ROWS = 32;
    private static final int LENGTH = 512;
    private static final int ROUNDS = 100;

    private WarmUp() {}

    /** It takes a tenth of a second on one core, and nothing from the allocator. */
    public static void run() {
        try (Arena arena = Arena.ofConfined()) {
            long rows =
                    arena.allocate(ValueLayout.JAVA_FLOAT, (long) ROWS * LENGTH).address();
            for (int round = 0; round < ROUNDS; round++) {
                RandomKernel.run(new Distribution.Uniform(), round, ScalarType.FLOAT32, rows, (long) ROWS * LENGTH);
                SoftmaxKernel.run(ScalarType.FLOAT32, ROWS, LENGTH, rows, rows);
            }
        }
    }
}
