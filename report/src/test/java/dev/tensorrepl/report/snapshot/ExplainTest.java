package dev.tensorrepl.report.snapshot;

import static dev.tensorrepl.report.snapshot.Program.MIB;
import static dev.tensorrepl.report.snapshot.Program.explain;
import static dev.tensorrepl.report.snapshot.Program.frame;
import static dev.tensorrepl.report.snapshot.Program.pickle;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.common.pickle.Pickler;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.snapshot.Program.Block;
import dev.tensorrepl.report.view.ExplanationView;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExplainTest {
    @TempDir
    Path folder;

    private final Program program = new Program();

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void aRandomTraceHasItsPeaksAndEveryAddressIsReproduced(int seed) throws IOException {
        Random random = new Random(seed);
        program.olderSegmentsFirst = seed % 4 == 0;
        List<Block> alive = new ArrayList<>();
        for (int i = 0; i < 1500; i++) {
            program.stream = random.nextInt(3) * 0x5550001L;
            if (i == 700 && seed % 2 == 1) {
                program.forget();
            } else if (random.nextInt(200) == 0) {
                program.emptyCache();
            } else if (random.nextInt(100) < alive.size()) {
                program.free(alive.remove(random.nextInt(alive.size())));
            } else {
                alive.add(program.alloc(
                        (1 + random.nextInt(12)) * (random.nextBoolean() ? 70_001 : 1_900_001L), random.nextInt(9)));
            }
        }
        JsonObject report = json();
        JsonObject peak = report.getAsJsonObject("peak");
        assertThat(peak.get("requested").getAsLong())
                .isEqualTo(program.peakRequested)
                .isEqualTo(list(peak, "entries").stream()
                        .mapToLong(entry -> entry.get("bytes").getAsLong())
                        .sum());
        assertThat(peak.get("reserved").getAsLong()).isEqualTo(program.peakReserved);
        assertThat(report.getAsJsonObject("replay").get("matched").getAsLong())
                .isEqualTo(program.events.stream()
                        .filter(event -> event.get("action").equals("alloc"))
                        .count());
        assertThat(list(report, "what_if"))
                .allSatisfy(estimate -> assertThat(estimate.get("peak_reserved").getAsLong())
                        .isGreaterThanOrEqualTo(program.peakRequested));
    }

    @Test
    void aTraceOfOtherRulesIsSaidNotToMatch() throws IOException {
        program.alloc(4096, 1);
        program.alloc(5 * MIB + 512, 2);
        program.alloc(5 * MIB + 512, 2);
        Map<String, Object> snapshot = program.snapshot();
        snapshot.put("allocator_settings", Map.of("PYTORCH_CUDA_ALLOC_CONF", "roundup_power2_divisions:2"));
        assertThat(text(snapshot)).contains("Replay reproduced only 2 of 3");
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 9, 300})
    void aPlantedLeakIsNamedWithItsRate(int steps) throws IOException {
        train(steps, 3 * MIB);
        JsonObject report = json();
        assertThat(list(report, "growth")).singleElement().satisfies(rise -> {
            assertThat(rise.get("made").toString()).contains("train.py:77");
            assertThat(rise.get("bytes_per_step").getAsLong()).isEqualTo(3 * MIB);
        });
        assertThat(verdict(report)).isEqualTo("leak");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 9, 300})
    void aSteadyStateNamesNone(int steps) throws IOException {
        train(steps, 0);
        assertThat(list(json(), "growth")).isEmpty();
        assertThat(json().get("steps").getAsInt()).isEqualTo(steps < 3 ? 0 : steps);
    }

    @Test
    void theLayersOfOnePassAreNoSteps() throws IOException {
        program.alloc(MIB, inForward(5));
        for (int layer = 0; layer < 24; layer++) {
            program.free(program.alloc(8 * MIB, inForward(10)));
            program.alloc(30 * MIB, inForward(11));
        }
        assertThat(list(json(), "growth")).isEmpty();
    }

    @Test
    void aLeakThatRunsOutIsTheVerdict() throws IOException {
        program.capacity = 400 * MIB;
        for (Block work = program.alloc(40 * MIB, 1);
                work != null && program.alloc(12 * MIB, 2) != null;
                work = program.alloc(40 * MIB, 1)) {
            program.free(work);
        }
        assertThat(text(program.snapshot())).contains("Verdict: A leak. What train.py:2 makes is kept, 12.0 MiB more");
    }

    @Test
    void plantedFragmentationGetsASettingThatCuresIt() throws IOException {
        program.capacity = 2100 * MIB;
        List<Block> large =
                Stream.generate(() -> program.alloc(500 * MIB, 1)).limit(4).toList();
        large.forEach(program::free);
        for (int i = 0; i < 4; i++) {
            program.alloc(260 * MIB, 2);
        }
        assertThat(program.alloc(800 * MIB, 3)).isNull();

        JsonObject report = json();
        assertThat(verdict(report)).isEqualTo("fragmentation");
        assertThat(list(report, "ooms"))
                .singleElement()
                .satisfies(failure -> assertThat(Stream.of("wanted", "device_free", "reserved", "requested")
                                .map(key -> failure.get(key).getAsLong() / MIB))
                        .containsExactly(800L, 100L, 2000L, 1040L));
        assertThat(list(report, "what_if").stream()
                        .filter(estimate -> estimate.get("fits").getAsBoolean())
                        .map(estimate -> estimate.get("settings").getAsString()))
                .containsExactly("expandable_segments:True", "max_split_size_mb:128");
        assertThat(text(program.snapshot())).contains("Try PYTORCH_CUDA_ALLOC_CONF=");
    }

    @ParameterizedTest
    @CsvSource({"9, 300, too_much_alive", "1, 5000, huge_request"})
    void whatIsSimplyTooLargeGetsNoSetting(int buffers, int wanted, String kind) throws IOException {
        program.capacity = 2000 * MIB;
        IntStream.range(0, buffers).forEach(line -> program.alloc(200 * MIB, line));
        program.alloc(wanted * MIB, 50);
        assertThat(verdict(json())).isEqualTo(kind);
        assertThat(json().get("best_setting").isJsonNull()).isTrue();
        assertThat(text(program.snapshot()).replace('\n', ' ')).contains("No setting can help.", "train.py:50 wanted");
    }

    @Test
    void memoryIsNamedByTheUsersLineOrByAnHonestLabel() throws IOException {
        Block old = program.alloc(50 * MIB, 1);
        program.forget();
        program.alloc(
                40 * MIB,
                List.of(
                        frame("C:\\env\\lib\\site-packages\\torch\\nn\\modules\\conv.py", 4, "forward"),
                        frame("C:\\env\\lib\\site-packages\\torch\\nn\\modules\\module.py", 5, "_call_impl"),
                        frame("C:\\my\\lib\\net.py", 6, "run"),
                        frame("C:\\my\\main.py", 7, "<module>")));
        program.alloc(
                30 * MIB,
                List.of(
                        frame("", 0, "torch::autograd::generated::MmBackward0::apply(std::vector)"),
                        frame("engine.cpp", 0, "torch::autograd::Engine::thread_main()")));
        program.alloc(20 * MIB, List.of());
        program.free(old);
        assertThat(text(program.snapshot()))
                .containsPattern(
                        "50.0 MiB  before the trace +1 buffer\n40.0 MiB  net.py:6 +1 buffer, in run\n +calls +torch.nn.modules.conv.forward\n30.0 MiB  the backward pass .*\n +calls +MmBackward0\n20.0 MiB  no Python frame");
    }

    @Test
    void aBlockThatWaitsForAStreamIsNotAliveAndNotYetReused() throws IOException {
        Block waiting = program.alloc(30 * MIB, 1);
        int before = program.events.size();
        program.alloc(30 * MIB, 2);
        program.free(waiting);
        program.events.add(before, program.events.remove(program.events.size() - 2));
        assertThat(json().getAsJsonObject("peak").get("requested").getAsLong()).isEqualTo(30 * MIB);
        assertThat(json().getAsJsonObject("replay").get("matched").getAsInt()).isEqualTo(2);
    }

    @Test
    void pagesThatExpandAreReplayed() throws IOException {
        long base = 0x300000000L;
        List<Object> events = new ArrayList<>();
        for (String event :
                "segment_map 0 40,alloc 0 30,segment_map 40 40,alloc 30 45,alloc 75 2,free 30 45,segment_unmap 40 20,segment_map 40 20,alloc 30 25"
                        .split(",")) {
            String[] words = event.split(" ");
            events.add(Map.of(
                    "action",
                    words[0],
                    "addr",
                    base + Long.parseLong(words[1]) * MIB,
                    "size",
                    Long.parseLong(words[2]) * MIB,
                    "stream",
                    0));
        }
        List<?> blocks = Stream.of(30, 25, -20, 2, -3)
                .map(size -> Map.of("size", Math.abs(size) * MIB, "state", size > 0 ? "active_allocated" : "inactive"))
                .toList();
        Object segment = Map.of("address", base, "total_size", 80 * MIB, "is_expandable", true, "blocks", blocks);
        assertThat(TextRenderer.text(explain(
                                folder,
                                pickle(Map.of("segments", List.of(segment), "device_traces", List.of(events))),
                                "expandable_segments:True")
                        .display(false, false)))
                .contains("Replay reproduced all 4", "This file has no Python stacks", "_record_memory_history")
                .containsPattern("expandable_segments:True +about 80.0 MiB");
    }

    @Test
    void theOldLayoutsOpen() throws IOException {
        Object block = Map.of(
                "size",
                2 * MIB,
                "state",
                "active_allocated",
                "history",
                List.of(Map.of("real_size", 2_000_000, "frames", Program.at(12))));
        assertThat(text(List.of(
                        Map.of("device", 1, "address", 4 * MIB, "total_size", 2 * MIB, "blocks", List.of(block)))))
                .contains("cuda:1: 2.0 MiB reserved", "1.9 MiB  train.py:12", "This file has no trace.");
    }

    @Test
    void aPrivatePoolIsNotReplayedButStillExplained() throws IOException {
        program.alloc(MIB, 1);
        Map<String, Object> snapshot = program.snapshot();
        Map<Object, Object> segment = new HashMap<>((Map<?, ?>) ((List<?>) snapshot.get("segments")).getFirst());
        segment.put("segment_pool_id", new Pickler.Pair(0, 1));
        snapshot.put("segments", List.of(segment));
        assertThat(text(snapshot)).contains("No replay: a private pool", "1.0 MiB  train.py:1");
    }

    @Test
    void framesStayTextAndThePageStaysSmall() throws IOException {
        program.alloc(900 * MIB, List.of(frame("<script>\033[31m.py", 1, "</svg><img src=x>")));
        train(400, 4096);
        ExplanationView view = explain(folder, pickle(program.snapshot()));
        assertThat(TextRenderer.text(view.display(true, false)))
                .contains("<script>\\u001b[31m.py:1")
                .doesNotContain("\033");
        assertThat(view.page("<b>.pickle", Instant.parse("2030-01-02T03:04:05Z")))
                .contains("&lt;script&gt;", "2030-01-02 03:04 UTC", "<svg")
                .doesNotContain("<script", "<img", "<b>.pickle")
                .hasSizeLessThan(100_000);
    }

    /** With layers, a batch that varies, an optimizer's state, a bounded cache, and a line that may leak. */
    private void train(int steps, long leak) {
        Random random = new Random(1);
        program.alloc(64 * MIB, 1);
        Deque<Block> recent = new ArrayDeque<>();
        for (int step = 0; step < steps; step++) {
            long batch = (5 + random.nextInt(20)) * MIB;
            Deque<Block> saved =
                    new ArrayDeque<>(List.of(program.alloc(batch, 20), program.alloc(batch, inForward(5))));
            for (int layer = 0; layer < 6; layer++) {
                saved.push(program.alloc(batch, inForward(10)));
            }
            while (!saved.isEmpty()) {
                program.free(program.alloc(batch, List.of()));
                program.free(saved.pop());
            }
            if (step == 0) {
                program.alloc(64 * MIB, 30);
            }
            recent.add(program.alloc(batch, 40));
            if (recent.size() > 1 + steps / 5) {
                program.free(recent.remove());
            }
            if (leak > 0) {
                program.alloc(leak, 77);
            }
        }
    }

    private static List<Object> inForward(int line) {
        return List.of(frame("/project/model.py", line, "forward"), frame("/project/train.py", 21, "main"));
    }

    private JsonObject json() throws IOException {
        return JsonParser.parseString(
                        explain(folder, pickle(program.snapshot())).json().toString())
                .getAsJsonObject();
    }

    private String text(Object snapshot) throws IOException {
        return TextRenderer.text(explain(folder, pickle(snapshot)).display(false, false));
    }

    private static String verdict(JsonObject report) {
        return report.getAsJsonObject("verdict").get("kind").getAsString();
    }

    private static List<JsonObject> list(JsonObject owner, String key) {
        return owner.getAsJsonArray(key).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    @Test
    void aFirstPassThatRunsOutIsNoLeak() throws IOException {
        program.capacity = 2000 * MIB;
        for (Block work = program.alloc(200 * MIB, inForward(10));
                work != null && program.alloc(200 * MIB, inForward(11)) != null;
                work = program.alloc(200 * MIB, inForward(10))) {
            program.free(work);
        }
        assertThat(verdict(json())).isEqualTo("too_much_alive");
        assertThat(list(json(), "growth")).isEmpty();
    }

    @Test
    void whatGrewButWasFreedBeforeTheFailureIsNotItsCause() throws IOException {
        program.capacity = 1000 * MIB;
        List<Block> kept = new ArrayList<>();
        for (int i = 0; i < 9; i++) {
            program.free(program.alloc(100 * MIB, 1));
            program.alloc(2 * MIB, 2);
            kept.add(program.alloc(98 * MIB, 3));
        }
        kept.forEach(program::free);
        assertThat(program.alloc(200 * MIB, 4)).isNull();
        assertThat(verdict(json())).isEqualTo("fragmentation");
    }

    @ParameterizedTest
    @CsvSource({"35, 0, 0", "0, 60, 0", "0, 0, 90"})
    void aLeakIsFoundThoughItStartsLateOrEvaluationInterruptsOrTheTraceIsCut(int start, int evaluated, int cut)
            throws IOException {
        program.capacity = 1240 * MIB;
        for (int step = 0; ; step++) {
            if (cut > 0 && step == cut) {
                program.forget();
            }
            for (int line : new int[] {1, 2, 3}) {
                program.free(program.alloc(4096, line));
            }
            if (step >= start && program.alloc(12 * MIB, 77) == null) {
                break;
            }
            for (int i = 0; step % 10 == 9 && i < evaluated; i++) {
                program.free(program.alloc(4096, inForward(10)));
            }
        }
        assertThat(text(program.snapshot())).contains("Verdict: A leak. What train.py:77 makes is kept, 12.0 MiB more");
    }
}
