package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.tensor.DeviceMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import net.razorvine.pickle.Unpickler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class HistoryReportsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @TempDir
    Path folder;

    @Test
    void aDiffListsWhatAppearedAndWentByPlace() {
        repl.run(
                "var old = empty(1 << 19);\n%mem_mark\nold = null;\nvar log = List.of(empty(1 << 19), empty(1 << 19));");
        assertThat(repl.run("%mem_diff")).isEqualTo("""
                cpu: +2.0 MiB allocated since the mark in cell 2
                +4.0 MiB  2 buffers       held by log[0..1]
                          made in cell 4  var log = List.of(empty(1 << 19), empty(1 << 19));
                -2.0 MiB  1 buffer        freed
                          made in cell 1  var old = empty(1 << 19);""");
    }

    @Test
    void aPlaceIsRightOnOtherThreadsAndAfterACellIsRunAgain() {
        repl.run(
                "var a = ones(1);\nvar first = a;\n%mem_mark\nvar a = ones(1000);\nvar b = CompletableFuture\n  .supplyAsync(() -> ones(100)).get();");
        assertThat(repl.run("%why --all")
                        .lines()
                        .filter(line -> line.contains("made in"))
                        .map(line -> line.strip().split("  ")[0]))
                .containsExactly("made in cell 4", "made in cell 5:2", "made in cell 1");
    }

    @Test
    void memitMeasuresACellAndLeavesThePeakCounterAlone() {
        repl.run("empty(UINT8, 300 << 20);");
        assertThat(repl.run("%%memit\nvar kept = empty(UINT8, 64 << 20).add(1);\n\n"))
                .isEqualTo("""
                cpu: peak 128.0 MiB allocated (+128.0 MiB), left behind +64.0 MiB
                +64.0 MiB  1 buffer          held by kept
                           made in cell 2:2  var kept = empty(UINT8, 64 << 20).add(1);""");
        assertThat(DeviceMemory.maxMemoryAllocated()).isEqualTo(300 * Bytes.MIB);
    }

    @Test
    void watchingAddsOneLineToEachCell() {
        assertThat(repl.run("%mem_watch on\nvar a = empty(1 << 20).add(1);\na = null;\n%mem_watch off\nint n;"))
                .isEqualTo("""
                Watching is on.
                [cell 2] cpu: +4.0 MiB, now 4.0 MiB allocated, peak 8.0 MiB, 8.0 MiB reserved
                [cell 3] cpu: -4.0 MiB, now 0 B allocated, peak 4.0 MiB, 8.0 MiB reserved
                Watching is off.""");
    }

    @Test
    void theTimelineKeepsAShortPeakAndMarksCells() {
        repl.run("var a = empty(1 << 20);\nempty(1 << 22).close();\n%del a");
        assertThat(repl.run("%mem_timeline").lines().toList())
                .startsWith("cpu: peak 20.0 MiB allocated, in cell 2; peak 20.0 MiB reserved")
                .anyMatch(line -> line.matches("20.0 MiB ┤ +█+░+"))
                .anyMatch(line -> line.matches(" +cell +1 +2 +3 +4"))
                .allMatch(line -> line.length() <= 100);
    }

    @Test
    void theMapShowsWhatTrapsASegment() {
        repl.run("%config allocator=pytorch\nvar a = empty(UINT8, 5 << 20); var b = empty(UINT8, 5 << 20); a = null;");
        assertThat(repl.run("%mem_map").replaceAll("0x\\p{XDigit}+", "P")).isEqualTo("""
                cpu: 20.0 MiB reserved = 5.0 MiB allocated + 15.0 MiB reusable, in 1 segment
                P   20.0 MiB  ░░░░░░░░░░░░████████████░░░░░░░░░░░░░░░░░░░░░░░░  b
                █ tensor   ▒ user lock   ░ trapped   · reusable""");
    }

    @Test
    void theLedgerCountsOnlyPagesThatAreResident() {
        repl.run("var written = ones(1 << 24); var untouched = empty(1 << 26); ones(1 << 23);");
        JsonObject summary = repl.json("%mem_summary");
        JsonObject ledger = summary.getAsJsonObject("ledger");
        assertThat(summary.getAsJsonObject("stats")
                        .get("allocated_bytes.all.current")
                        .getAsLong())
                .isEqualTo(320 * Bytes.MIB);
        // A huge page may spill over from a neighbour.
        assertThat(ledger.get("tensors").getAsLong()).isBetween(64 * Bytes.MIB, 68 * Bytes.MIB);
        assertThat(ledger.get("cache").getAsLong()).isEqualTo(32 * Bytes.MIB);
        assertThat(ledger.get("java_heap").getAsLong())
                .isBetween(Bytes.MIB, Runtime.getRuntime().totalMemory() + 64 * Bytes.MIB);
        assertThat(ledger.get("remainder").getAsLong()).isPositive();
        assertThat(repl.run("%mem_summary")).contains("Allocated memory  320.0 MiB", "Resident memory (RSS): ");
    }

    @Test
    void thePickleHasPyTorchsRecords() throws IOException {
        Path file = folder.resolve("s.pickle");
        long pointer = Long.parseLong(repl.run("var a = empty(1000);\na.pointer()"));
        repl.run("%mem_snapshot " + file);
        Map<?, ?> snapshot = (Map<?, ?>) new Unpickler().loads(Files.readAllBytes(file));
        Map<?, ?> segment = (Map<?, ?>) ((List<?>) snapshot.get("segments")).getFirst();
        List<Map<String, Object>> frames =
                List.of(Map.of("filename", "cell 1", "line", 1, "name", "var a = empty(1000);"));
        assertThat(segment.get("segment_pool_id")).isEqualTo(new Object[] {0, 0});
        assertThat(((List<?>) segment.get("blocks")).getFirst())
                .isEqualTo(Map.of(
                        "address",
                        pointer,
                        "size",
                        4032,
                        "requested_size",
                        4000,
                        "state",
                        "active_allocated",
                        "frames",
                        frames));
        Map<?, ?> last = (Map<?, ?>) ((List<?>) ((List<?>) snapshot.get("device_traces")).getFirst()).getLast();
        assertThat(List.of(last.get("action"), last.get("addr"), last.get("size"), last.get("frames")))
                .isEqualTo(List.of("alloc", pointer, 4000, frames));
    }

    @Test
    void aLongPickleIsAppendedInBatchesAsPythonDoes() throws IOException {
        Path file = folder.resolve("s.pickle");
        repl.run("for (int i = 0; i < 3000; i++) empty(1).close();\n%mem_snapshot " + file);
        int[] deepest = {0};
        Unpickler unpickler = new Unpickler() {
            @Override
            protected Object dispatch(short opcode) throws IOException {
                deepest[0] = Math.max(deepest[0], stack.size());
                return super.dispatch(opcode);
            }
        };
        Map<?, ?> snapshot = (Map<?, ?>) unpickler.loads(Files.readAllBytes(file));
        assertThat((List<?>) ((List<?>) snapshot.get("device_traces")).getFirst())
                .hasSizeGreaterThan(6000);
        assertThat(deepest[0]).isLessThan(1100);
    }

    @Test
    void aSnapshotOrAScriptGoesThroughADanglingLink() throws IOException {
        for (String command : List.of("%mem_snapshot", "/save")) {
            Path target = folder.resolve(command.substring(1) + ".json");
            Path link = Files.createSymbolicLink(folder.resolve("to-" + target.getFileName()), target);
            repl.run("var a = ones(1);\n" + command + " " + link);
            assertThat(link).isSymbolicLink();
            assertThat(target).content().contains("var a = ones(1);");
        }
    }

    @Test
    void usersTextStaysTextInSnapshots() throws IOException {
        repl.run("var m = Map.of(\"<script>\\\"\\033\", ones(1)); // </td>");
        repl.run("%mem_snapshot " + folder.resolve("s.html") + "\n%mem_snapshot " + folder.resolve("s.json"));
        assertThat(Files.readString(folder.resolve("s.html")))
                .contains("m[&quot;&lt;script&gt;", "<svg")
                .doesNotContain("<script", "\033", "http");
        JsonObject json = JsonParser.parseString(Files.readString(folder.resolve("s.json")))
                .getAsJsonObject();
        assertThat(json.get("format").getAsInt()).isEqualTo(1);
        assertThat(json.getAsJsonArray("entries")
                        .get(0)
                        .getAsJsonObject()
                        .getAsJsonArray("paths")
                        .get(0)
                        .getAsString())
                .isEqualTo("m[\"<script>\\\"\\u001b\"]");
    }

    @Test
    void aSnapshotThatCannotBeWrittenNamesThePath() {
        Path file = folder.resolve("missing/s.json");
        assertThat(repl.fail("%mem_snapshot " + file))
                .isEqualTo("cannot write " + file + ": there is no such file or folder");
    }

    @Test
    void theLeakCheckNamesCells() {
        repl.run("var kept = new ArrayList<Tensor>();\nassertNoLeaks(() -> ones(5).add(1));");
        assertThat(repl.fail("assertNoLeaks(() -> kept.add(ones(5)));"))
                .startsWith("AssertionError: 20 B in 1 buffer left behind:\n  20 B in 1 buffer made in cell 3");
    }
}
