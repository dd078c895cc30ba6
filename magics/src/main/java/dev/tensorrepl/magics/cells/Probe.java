package dev.tensorrepl.magics.cells;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What the code that magics compile calls. Public for that reason only. */
public final class Probe {
    private static final AtomicReference<@Nullable Object> KEPT = new AtomicReference<>();
    private static volatile long loops;

    @SuppressWarnings("unused") // Only written, which is enough for the JIT.
    private static long sink;

    private Probe() {}

    public static void keep(@Nullable Object value) {
        KEPT.set(value);
    }

    public static long loops() {
        return loops;
    }

    /** Makes the JIT compute a value that nothing else uses. */
    public static void consume(@Nullable Object value) {
        sink += value == null ? 0 : 1;
    }

    public static void consume(long value) {
        sink += value;
    }

    public static void consume(double value) {
        sink += Double.doubleToRawLongBits(value);
    }

    public static @Nullable Object take() {
        return KEPT.getAndSet(null);
    }

    public static void setLoops(long count) {
        loops = count;
    }
}
