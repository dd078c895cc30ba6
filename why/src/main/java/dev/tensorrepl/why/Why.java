package dev.tensorrepl.why;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.DifferenceView;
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
    /** Loading a class or filling a logger's buffer may take this much. */
    private static final long TOLERANCE = 256 * Bytes.KIB;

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
     * more than before. Caches count, so warm them first.
     *
     * @throws AssertionError with the holders of what the block left behind
     * @throws IllegalStateException if the JVM lacks the flag
     */
    public static void assertNoGrowth(Runnable block) {
        Map<String, Runnable> roots = Map.of(ProgramSurvey.BLOCK, block);
        Analysis before = ProgramSurvey.run(roots, Scope.OUTLINE);
        block.run();
        Difference difference = Difference.between(before, ProgramSurvey.run(roots, Scope.OUTLINE), TOLERANCE / 8);
        long left = Finding.bytes(difference.others());
        if (left >= TOLERANCE) {
            throw new AssertionError(Bytes.format(left) + " left behind:\n"
                    + TextRenderer.text(new DifferenceView(difference).changes()));
        }
    }
}
