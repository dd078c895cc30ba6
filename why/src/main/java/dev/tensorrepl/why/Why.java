package dev.tensorrepl.why;

import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.why.program.GrowthCheck;
import dev.tensorrepl.why.program.ProgramSurvey;
import java.util.Map;
import java.util.TreeMap;

/**
 * Says who holds this program's memory: Java objects, direct buffers, mapped files, arenas, and the native memory of
 * Arrow, Netty, ONNX Runtime and JavaCPP.
 *
 * <p>The JVM needs the flag {@code --add-opens=java.base/java.lang=ALL-UNNAMED}. Each call runs a full garbage
 * collection and reads every object that the program keeps, but runs none of the program's code.
 */
public final class Why {
    private Why() {}

    /**
     * A report on what static fields and threads hold.
     *
     * @throws IllegalStateException if the JVM lacks the flag
     */
    public static WhyReport report() {
        return report(Map.of());
    }

    /**
     * A report with some more roots, such as objects that only local variables refer to.
     *
     * @param roots by the names with which their paths start
     * @throws IllegalStateException if the JVM lacks the flag
     */
    public static WhyReport report(Map<String, ?> roots) {
        return new WhyReport(ProgramSurvey.run(new TreeMap<>(roots), Scope.EVERYTHING));
    }

    /**
     * Runs a block once, and fails if static fields, threads and the objects that the block captures then hold 256 KiB
     * more than before, if 8 MiB of native memory with no holder has appeared, or if more threads are running. Caches
     * and pools count, so warm them first. It may wait five seconds for the JIT compiler to free its own memory.
     *
     * @throws AssertionError with the holders of what the block left behind
     * @throws IllegalStateException if the JVM lacks the flag
     */
    public static void assertNoGrowth(Runnable block) {
        new GrowthCheck(block).once().ifPresent(Why::fail);
    }

    /**
     * Warms a block up, repeats it, and fails on a steady rise in Java heap, native memory, threads or class loaders. A
     * cache that fills within these rounds passes. The whole JVM is measured, so run nothing else meanwhile.
     *
     * @param times the rounds to measure, in eight equal parts. While something still rises, up to four times as many follow
     * @throws AssertionError with what grew, and its holders
     * @throws IllegalArgumentException if {@code times} is not positive
     * @throws IllegalStateException if the JVM lacks the flag
     */
    public static void assertNoGrowth(int times, Runnable block) {
        if (times < 1) {
            throw new IllegalArgumentException("assertNoGrowth: times must be at least 1, but is " + times);
        }
        new GrowthCheck(block).repeated(times).ifPresent(Why::fail);
    }

    private static void fail(String message) {
        throw new AssertionError(message);
    }
}
