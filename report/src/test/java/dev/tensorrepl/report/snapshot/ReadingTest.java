package dev.tensorrepl.report.snapshot;

import static dev.tensorrepl.report.snapshot.Program.MIB;
import static dev.tensorrepl.report.snapshot.Program.explain;
import static dev.tensorrepl.report.snapshot.Program.pickle;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.report.snapshot.Program.Block;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Snapshots from other devices, settings and versions, and traces that lack events. */
class ReadingTest {
    @TempDir
    Path folder;

    private final Program program = new Program();
    private final List<Block> alive = new ArrayList<>();
    private final Random random = new Random(5);

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void addressesMayHaveTheirTopBitSet(boolean unsigned) throws IOException {
        program.lowest = 0xff00fff000000000L;
        program.settings = Map.of("PYTORCH_ALLOC_CONF", "", "expandable_segments", false);
        work(300, true);
        String file = new String(pickle(program.snapshot()), ISO_8859_1);
        // Python writes an unsigned one with a ninth byte, of zero.
        String written = unsigned ? file.replaceAll("(?s)\212\10(.{5}\377\0\377)", "\212\11$1\0") : file;
        assertThat(written.length() > file.length()).isEqualTo(unsigned);

        JsonObject report = json(written.getBytes(ISO_8859_1));

        assertExact(report);
        assertThat(report.get("device").getAsString()).isEqualTo("xpu:0");
    }

    @ParameterizedTest
    @ValueSource(ints = {12, 64})
    void largeSegmentsMayHaveAnotherSize(int size) throws IOException {
        program.largeSegment = size * MIB;
        program.settings = Map.of("PYTORCH_CUDA_ALLOC_CONF", "large_segment_size_mb:" + size);
        work(300, true);

        assertExact(json());
    }

    @ParameterizedTest
    @ValueSource(strings = {"free_requested", "free_completed"})
    void eitherKindOfFreeMayBeSkipped(String skipped) throws IOException {
        work(200, true);
        program.forget();
        List.copyOf(alive).forEach(program::free);
        alive.clear();
        work(20, true);
        skip(skipped);
        int recorded = program.events.size();
        program.free(alive.getFirst());
        program.events.subList(recorded, program.events.size()).clear();

        assertExact(json());
    }

    @ParameterizedTest
    @ValueSource(strings = {"segment_alloc", "segment_free", "segment_.*"})
    void withSegmentsSkippedReservedBytesAreSaidToBeEstimates(String skipped) throws IOException {
        work(200, true);
        program.forget();
        work(600, true);
        skip(skipped);

        JsonObject report = json();

        assertThat(peak(report, "requested")).isEqualTo(program.peakRequested);
        assertThat(peak(report, "reserved")).isBetween(program.peakRequested, program.peakReserved);
        assertThat(report.get("caveats").toString()).contains("skip_actions", "estimates");
    }

    @ParameterizedTest
    @ValueSource(strings = {"alloc", "free_.*"})
    void withAllocationsOrAllFreesSkippedTheEndIsStillShown(String skipped) throws IOException {
        work(300, false);
        skip(skipped);

        JsonObject report = json();

        assertThat(peak(report, "requested"))
                .isEqualTo(alive.stream().mapToLong(block -> block.requested).sum());
        assertThat(report.get("caveats").toString()).contains("skip_actions", "only the state at its end");

        program.capacity = program.peakReserved;
        program.alloc(1000 * MIB, 1);
        assertThatThrownBy(this::json).hasMessageContainingAll("skip_actions", "its failure");
    }

    @Test
    void theProgramMayGoOnBetweenTheEndOfTheTraceAndTheSnapshot() throws IOException {
        work(300, false);
        int recorded = program.events.size();
        for (int i = 0; i < 9; i++) {
            program.free(alive.remove(random.nextInt(alive.size())));
        }
        program.events.subList(recorded, program.events.size()).clear();
        assertExact(json());

        program.alloc(3 * MIB, 1);
        program.alloc(5000, 1);
        program.events.subList(recorded, program.events.size()).clear();
        assertThat(peak(json(), "requested")).isEqualTo(program.peakRequested);
    }

    /** They are of a session that made a tensor of 4 MiB, and then kept 4,000 bytes of each of six sums with it. */
    @ParameterizedTest
    @ValueSource(strings = {"session.json", "session.pickle"})
    void whatTheFirstReleaseSavedStillLoads(String name) throws IOException {
        JsonObject report;
        try (InputStream in = requireNonNull(getClass().getResourceAsStream("/released/" + name))) {
            report = json(in.readAllBytes());
        }

        assertThat(report.get("device").getAsString()).isEqualTo("cpu");
        assertThat(report.get("reserved").getAsLong()).isEqualTo(22 * MIB);
        assertThat(report.get("allocated").getAsLong()).isEqualTo(4 * MIB + 6 * 4096);
        assertThat(peak(report, "requested")).isEqualTo(8 * MIB + 6 * 4000);
        assertThat(report.getAsJsonObject("replay").get("matched").getAsInt()).isEqualTo(13);
        assertThat(report.get("steps").getAsInt()).isEqualTo(6);
        assertThat(report.get("growth").toString()).contains("log.add", "\"bytes_per_step\":4000");
    }

    private void work(int events, boolean emptiesCache) {
        for (int i = 0; i < events; i++) {
            if (emptiesCache && i % 50 == 49) {
                program.emptyCache();
            } else if (random.nextInt(60) < alive.size()) {
                program.free(alive.remove(random.nextInt(alive.size())));
            } else {
                alive.add(program.alloc(
                        (1 + random.nextInt(20)) * (random.nextBoolean() ? 50_001 : 1_900_001L), random.nextInt(9)));
            }
        }
    }

    private void skip(String actions) {
        program.events.removeIf(event -> String.valueOf(event.get("action")).matches(actions));
    }

    private void assertExact(JsonObject report) {
        assertThat(peak(report, "requested")).isEqualTo(program.peakRequested);
        assertThat(peak(report, "reserved")).isEqualTo(program.peakReserved);
        assertThat(report.getAsJsonObject("replay").get("matched")).isEqualTo(report.get("allocations"));
        assertThat(report.getAsJsonArray("caveats")).isEmpty();
    }

    private static long peak(JsonObject report, String key) {
        return report.getAsJsonObject("peak").get(key).getAsLong();
    }

    private JsonObject json() throws IOException {
        return json(pickle(program.snapshot()));
    }

    private JsonObject json(byte[] file) throws IOException {
        return JsonParser.parseString(explain(folder, file).json().toString()).getAsJsonObject();
    }
}
