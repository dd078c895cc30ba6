package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Seeds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every report, while threads fill a bounded queue flat out with tensors of random sizes. */
class ReportsBesideThreadsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    static IntStream seeds() {
        return Seeds.usually(1);
    }

    @AfterEach
    void stopThreads() {
        repl.run("stop.set(true); for (var thread : threads) thread.join();");
    }

    @ParameterizedTest
    @MethodSource("seeds")
    @Tag("slow")
    void sumsHoldAndEveryBufferIsNamed(int seed, @TempDir Path folder) throws IOException {
        start(8, seed, "");
        for (int round = 0; round < 2; round++) {
            assertExplained(repl.json("%why"));
            JsonObject info = repl.json("%mem_info");
            assertThat(sum(info.get("blocks"), "size")).isEqualTo(number(info, "reserved"));
            JsonObject map = repl.json("%mem_map");
            assertThat(sum(map.get("segments"), "size")).isEqualTo(number(map, "reserved"));
            JsonObject gc = repl.json("%gc");
            assertThat(sum(gc.get("holders"), "allocated")).isEqualTo(number(gc, "allocated"));
            JsonObject queue =
                    repl.json("%whos").getAsJsonArray("variables").get(0).getAsJsonObject();
            assertThat(queue.get("name").getAsString()).isEqualTo("q");
            repl.run("%mem_mark");
            JsonObject diff = repl.json("%mem_diff");
            assertThat(sum(diff.get("appeared"), "bytes") - sum(diff.get("went"), "bytes"))
                    .isEqualTo(number(diff, "net"));
            JsonObject ledger = repl.json("%mem_summary").getAsJsonObject("ledger");
            assertThat(ledger.asMap().values().stream()
                            .mapToLong(JsonElement::getAsLong)
                            .sum())
                    .isEqualTo(2 * number(ledger, "rss"));
            assertThat(repl.run("%mem_timeline\n%memit ones(3);\n%why q")).contains("peak", "q reaches");
        }
        repl.run("%mem_snapshot " + folder.resolve("a.json") + "\n%mem_snapshot " + folder.resolve("a.pickle"));
        JsonObject snapshot = JsonParser.parseString(Files.readString(folder.resolve("a.json")))
                .getAsJsonObject();
        assertExplained(snapshot);
        assertOneInstant(snapshot);
    }

    @Test
    void aSlowProducerIsWaitedForAndItsQueueHasAllBuffers() {
        start(1, 0, "Thread.sleep(10);");
        JsonObject report = repl.json("%why");
        assertExplained(report);
        JsonObject entry = report.getAsJsonArray("entries").get(0).getAsJsonObject();
        assertThat(entry.getAsJsonArray("paths").get(0).getAsString()).isEqualTo("q[*]");
        assertThat(number(entry, "buffers")).isEqualTo(200);
        assertThat(number(entry.getAsJsonObject("fix"), "frees")).isEqualTo(number(entry, "allocated"));
    }

    private void start(int threads, int seed, String pause) {
        repl.run("""
                var stop = new AtomicBoolean(); var q = new LinkedBlockingQueue<Tensor>(200);
                void produce(Random random) throws Exception {
                    while (!stop.get()) { var t = empty(1 + random.nextInt(20_000)); while (!q.offer(t)) q.poll(); %s }
                }
                var threads = IntStream.range(0, %d).mapToObj(i -> Thread.ofPlatform().start(
                        new FutureTask<>(() -> { produce(new Random(%d * 8 + i)); return 0; }))).toList();
                while (q.remainingCapacity() > 0) Thread.sleep(1);
                """.formatted(pause, threads, seed));
    }

    private static void assertExplained(JsonObject report) {
        assertThat(report.getAsJsonObject("classes").asMap().values().stream()
                        .mapToLong(JsonElement::getAsLong)
                        .sum())
                .isEqualTo(number(report, "reserved"));
        assertThat(sum(report.get("entries"), "allocated")).isEqualTo(number(report, "allocated"));
        long inQueue = 0;
        for (JsonElement each : report.getAsJsonArray("entries")) {
            String paths = each.getAsJsonObject().get("paths").toString();
            assertThat(paths).containsAnyOf("q[*]", "thread ", "dropped during the report");
            inQueue += paths.contains("q[*]") ? number(each.getAsJsonObject(), "buffers") : 0;
        }
        // A thread may have taken one out to make room.
        assertThat(inQueue).isBetween(192L, 200L);
    }

    private static void assertOneInstant(JsonObject snapshot) {
        JsonObject stats = snapshot.getAsJsonObject("stats");
        assertThat(number(stats, "reserved_bytes.all.current")).isEqualTo(number(snapshot, "reserved"));
        assertThat(number(stats, "allocated_bytes.all.current")).isEqualTo(number(snapshot, "allocated"));
        Set<String> live = new HashSet<>();
        for (JsonElement each : snapshot.getAsJsonArray("events")) {
            JsonObject event = each.getAsJsonObject();
            switch (event.get("action").getAsString()) {
                case "alloc" -> live.add(event.get("pointer").getAsString());
                case "free" -> live.remove(event.get("pointer").getAsString());
                default -> {}
            }
        }
        assertThat(snapshot.getAsJsonArray("segments").asList().stream()
                        .flatMap(segment -> segment.getAsJsonObject().getAsJsonArray("blocks").asList().stream())
                        .map(JsonElement::getAsJsonObject)
                        .filter(block -> block.get("af_lock").getAsBoolean())
                        .map(block -> block.get("pointer").getAsString()))
                .containsAll(live);
    }

    private static long sum(JsonElement objects, String key) {
        return objects.getAsJsonArray().asList().stream()
                .mapToLong(each -> number(each.getAsJsonObject(), key))
                .sum();
    }

    private static long number(JsonObject object, String key) {
        return object.get(key).getAsLong();
    }
}
