package dev.tensorrepl.why;

import static dev.tensorrepl.why.Programs.FLAG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import example.BusyProgram;
import example.LeakyProgram;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class WhyLibraryTest {
    @ParameterizedTest
    @ValueSource(strings = {"G1", "Z", "Parallel", "Serial"})
    void everyCollectorGetsHoldersAndFixesWithOneFlag(String collector) throws IOException {
        String output = run(FLAG, "-XX:+Use" + collector + "GC");
        assertThat(output)
                .startsWith("{")
                .doesNotContain("WARNING", "%")
                .containsPattern(
                        "64.0 MiB  server.buffers\\[0] +1 direct buffer\n +// clear server.buffers: frees 64.0 MiB")
                .containsPattern("(?s)unnamed: .*32.\\d MiB  example.LeakyProgram.CACHE +HashMap of 4,096")
                .contains("direct buffers in local variables of the calling thread")
                .containsPattern("8.0 MiB left behind:\n.*Java objects +held by the block -> captured.log");

        JsonObject process = JsonParser.parseString(output.lines().findFirst().orElseThrow())
                .getAsJsonObject()
                .getAsJsonObject("process");
        JsonObject classes = process.getAsJsonObject("classes");
        assertThat(classes.asMap().values().stream()
                        .mapToLong(JsonElement::getAsLong)
                        .sum())
                .isEqualTo(process.get("rss").getAsLong());
        assertThat(classes.get("direct_buffer").getAsLong()).isCloseTo(64L << 20, withinPercentage(1));
    }

    @Test
    void whatTheJvmKeepsForAProgramHasHoldersAndFixes() throws IOException {
        assertThat(run(BusyProgram.class, FLAG))
                .containsPattern("threads +held by thread \"pool-\\*-thread-\\*\"")
                .contains(
                        "example.BusyProgram.POOLS[0..199]",
                        "example.BusyProgram.POOLS.forEach(t -> t.shutdown())",
                        "example.BusyProgram.PLUGINS[0..9]",
                        "the metaspace of 10 class loaders",
                        "the finalizer is stuck in example.BusyProgram$Connection.finalize",
                        "a queue with 100,000 cancelled tasks",
                        "call purge() on the ScheduledThreadPoolExecutor",
                        "-Djdk.nio.maxCachedBufferSize",
                        "clear Handler.sessions")
                .doesNotContain("let thread");
    }

    @Test
    void theErrorNamesTheMissingFlag() throws IOException {
        assertThat(run()).contains("IllegalStateException", "start the JVM with " + FLAG);
    }

    private static String run(String... flags) throws IOException {
        return run(LeakyProgram.class, flags);
    }

    private static String run(Class<?> program, String... flags) throws IOException {
        return Programs.run(program, List.of(flags));
    }
}
