package dev.tensorrepl.launcher.support;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits for something that is sure to happen; the deadline only keeps a broken build from hanging. */
public final class Await {
    private Await() {}

    public static void until(BooleanSupplier condition) {
        until(condition, () -> "it never happened");
    }

    public static void until(BooleanSupplier condition, Supplier<String> state) {
        long deadline = System.nanoTime() + Duration.ofSeconds(90).toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError(state.get());
            }
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
    }
}
