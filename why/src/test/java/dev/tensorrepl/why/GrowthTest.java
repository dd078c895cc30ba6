package dev.tensorrepl.why;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import example.GatedProgram;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Native memory and growth in a plain program. Each case prints one line, which starts with its name. */
class GrowthTest {
    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"G1", "Z", "Parallel", "Serial"})
    void aSteadyRiseFailsWithItsHolderAndCleanWorkOrAFullCachePasses(String collector) throws IOException {
        assertThat(run("-XX:+Use" + collector + "GC", "dropped clean cache held heap threads loaders"))
                .containsPattern("dropped failed: .*native memory: \\+.*native memory +an estimate; no holder")
                .contains("clean passed", "cache passed")
                .containsPattern("held failed: .*native memory: \\+.*direct buffers +held by example.GatedProgram.KEPT")
                .containsPattern("heap failed: .*Java heap: \\+.*Java objects +held by example.GatedProgram.KEPT")
                .containsPattern("threads failed: .*threads: \\+\\d+ \\(\"pool-.*held by example.GatedProgram.KEPT")
                .containsPattern("loaders failed: .*class loaders: \\+\\d+");
    }

    @Tag("slow")
    @Test
    void oneRunFailsOnNativeMemoryThatWasDroppedAndOnThreads() throws IOException {
        assertThat(run("-XX:+UseG1GC", "droppedOnce cleanOnce threadsOnce"))
                .containsPattern("droppedOnce failed: .* MiB left behind:.*native memory")
                .contains("cleanOnce passed", "threadsOnce failed: 50 threads left running (\"pool-");
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(
            strings = {
                "-XX:+UseG1GC -Xms8g -Xmx8g -XX:ActiveProcessorCount=64",
                "-XX:+UseParallelGC -Xmx64g -XX:ActiveProcessorCount=64",
                "-XX:+UseZGC",
                "-XX:+UseSerialGC -Xmx64m"
            })
    void droppedArenasHaveNoOwnerAndTheJvmsOwnCHeapIsNotAmongThem(String flags) throws IOException {
        assertThat(run(flags, "report reportDropped").lines())
                .satisfiesExactly(
                        clean -> assertThat(clean).contains("the JVM").doesNotContain("no owner"),
                        leaky -> assertThat(leaky)
                                .containsPattern("\\| *(1\\.0\\d GiB|10[012]\\d\\.\\d MiB)  no owner"));
    }

    @Test
    void aReportSaysWhatWasWaitingForItsCollection() throws IOException {
        assertThat(run("-Xmx1g", "reportWaiting").replace('|', ' '))
                .containsPattern("About [12]\\d\\d.\\d MiB of native memory had been dropped, and was waiting");
    }

    @Test
    void noRoundsAreRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Why.assertNoGrowth(0, () -> {}))
                .withMessage("assertNoGrowth: times must be at least 1, but is 0");
    }

    private static String run(String flags, String cases) throws IOException {
        return Programs.run(GatedProgram.class, List.of((Programs.FLAG + " " + flags).split(" ")), cases.split(" "));
    }
}
