package dev.tensorrepl.why.program;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.memory.host.CHeap;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;

/**
 * Waits for the JIT compiler's memory to leave the C heap. The compiler takes tens of megabytes, which look like a leak
 * while they come and hide one when they go. The JVM frees them every five seconds, and cannot be asked to.
 */
final class JitMemory {
    private static final Duration RELEASE_PERIOD = Duration.ofMillis(5_500);
    private static final Duration PATIENCE = Duration.ofSeconds(1);
    private static final Duration POLL = Duration.ofMillis(20);

    /** In this time the compiler takes a few megabytes at most. */
    private static final long LITTLE_WORK_MILLIS = 300;

    private static volatile long millisAtRelease;

    private JitMemory() {}

    /** Gives the compiler a moment to finish its queue. */
    static void awaitIdle() {
        await(PATIENCE, JitMemory::isIdle);
    }

    /** Whether the compiler has worked enough to have much memory, since the last {@link #awaitRelease}. */
    static boolean mayBeMuch() {
        return compilationMillis() - millisAtRelease > LITTLE_WORK_MILLIS;
    }

    static void awaitRelease() {
        awaitIdle();
        long[] highest = {0};
        await(RELEASE_PERIOD, () -> {
            long inUse = CHeap.inUse();
            highest[0] = Math.max(highest[0], inUse);
            return inUse < highest[0] - Bytes.MIB && isIdle();
        });
        millisAtRelease = compilationMillis();
    }

    /** The least that the C heap has in use until the compiler has freed its part, or any figure below {@code enough}. */
    static long lowestInUse(long enough) {
        awaitIdle();
        long[] lowest = {Long.MAX_VALUE};
        await(RELEASE_PERIOD, () -> {
            lowest[0] = Math.min(lowest[0], CHeap.inUse());
            return lowest[0] < enough;
        });
        return lowest[0];
    }

    /** Returns when the condition holds, or the time is up. */
    static void await(Duration patience, BooleanSupplier condition) {
        long deadline = System.nanoTime() + patience.toNanos();
        while (!condition.getAsBoolean() && System.nanoTime() - deadline < 0) {
            try {
                Thread.sleep(POLL);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new CancellationException("the check for growth was interrupted");
            }
        }
    }

    private static boolean isIdle() {
        // Each method that is queued or being compiled is written as Class::method.
        return !Jvm.command("compilerQueue").orElse("").contains("::");
    }

    private static long compilationMillis() {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        return compiler == null ? 0 : compiler.getTotalCompilationTime();
    }
}
