package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Command;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Screen;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The reports on the session's own snapshots, and its replay. */
class FromFileTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"pickle", "json"})
    void aSnapshotGivesTheReportsOfItsMoment(String ending) {
        String before = "\"" + folder.resolve("a b." + ending) + "\"";
        String after = "\"" + folder.resolve("c." + ending) + "\"";
        repl.run("var kept = zeros(1048576); var log = new ArrayList<Tensor>();\n%mem_snapshot " + before);
        repl.run("for (int i = 0; i < 9; i++) log.add(kept.add(i).get(\":1000\").copy());\n%mem_snapshot " + after);
        List<JsonObject> live =
                Stream.of("%why", "%mem_info", "%mem_map").map(repl::json).toList();
        repl.run("%del kept log");

        assertThat(repl.json("%why --from " + after).get("classes"))
                .isEqualTo(live.get(0).get("classes"));
        assertThat(repl.json("%mem_info --from " + after).get("allocated"))
                .isEqualTo(live.get(1).get("allocated"));
        assertThat(repl.json("%mem_map --from " + after).getAsJsonArray("segments"))
                .hasSameSizeAs(live.get(2).getAsJsonArray("segments"));
        assertThat(repl.run("%why --all --from " + after))
                .startsWith("cpu: ")
                .contains("zeros(1048576)", "9 buffers", "trapped");
        assertThat(repl.run("%mem_info --from " + after).contains("log[8]")).isEqualTo(ending.equals("json"));
        assertThat(repl.run("%mem_summary --from " + after)).containsPattern("Requested memory +4.0 MiB");
        assertThat(repl.run("%mem_timeline --from=" + after))
                // Our own format keeps the labels of a session, which give no line for a cell that has one.
                .containsPattern(ending.equals("json") ? "\\S cell \\d+ " : "\\S cell \\d+:1 ")
                .contains("░ reserved");
        assertThat(repl.run("%why --peak --from " + after)).startsWith("cpu: peak ");
        assertThat(repl.json("%mem_diff --from " + before + " " + after)
                        .get("net")
                        .getAsLong())
                .isEqualTo(9 * 4032);
        assertThat(repl.run("%mem_diff --from " + before + " " + after))
                .contains("9 buffers")
                .doesNotContain("freed");
        assertThat(repl.fail("%why --from " + after + " --device 3")).contains("it has nothing on device 3");
        assertThat(repl.fail("%why --from " + folder.resolve("none"))).contains("there is no such file");
    }

    @Test
    void aSnapshotOfAFailureLeadsWithTheVerdictAndTheFailure() {
        Path file = folder.resolve("failed.pickle");
        repl.run("%config limit=20MiB\nvar kept = zeros(3 << 20);");
        repl.fail("kept.add(1);");
        repl.run("%del kept\n%mem_snapshot " + file);

        assertThat(Screen.fitting(repl.run("%why --from " + file)))
                .containsSubsequence(
                        "Verdict: ",
                        "Out of memory: cell 3:1 wanted 12.0 MiB",
                        "12.0 MiB  cell 2:1",
                        "At the end:",
                        "reusable");
        assertThat(repl.json("%why --from " + file).getAsJsonArray("ooms")).isNotEmpty();
    }

    @Test
    void theSessionsOwnHistoryIsReplayedAndExplained() throws Exception {
        String file = folder.resolve("own.pickle").toString();
        String output = Command.run(
                        "--allocator",
                        "pytorch",
                        "--device",
                        "meta",
                        "-e",
                        "zeros(UINT8, 600 << 20);\nvar a = zeros(UINT8, 30 << 20);\nvar b = zeros(UINT8, 590 << 20);\n%mem_replay max_split_size_mb:256\n%mem_snapshot "
                                + file)
                .out();
        assertThat(output)
                .contains("Replay reproduced all 3")
                .containsPattern("as recorded +1.16 GiB\nmax_split_size_mb:256 +about 630.0 MiB");
        Path page = folder.resolve("page.html");
        assertThat(Command.run("explain", file, "--html", page.toString()).out())
                .startsWith("meta: ")
                .contains("Verdict: Fragmentation");
        assertThat(page).content().contains("Memory in own.pickle");
        assertThat(Command.run("explain", page.toString()))
                .isEqualTo(new Command(
                        2,
                        "",
                        "tensor-repl: cannot read " + page + ": it is a web page, and not the snapshot itself\n"));
        assertThat(repl.fail("%mem_replay expandable:True")).contains("'expandable:True' is not modelled");
    }

    @ParameterizedTest
    @ValueSource(strings = {"pickle", "json"})
    void aSnapshotOpensThoughTracingWasOff(String ending) {
        Path file = folder.resolve("gap." + ending);
        repl.run("var gone = zeros(1 << 20);");
        try {
            repl.run("%config trace=off\n%del gone\nvar kept = zeros(3 << 20);\n%mem_snapshot " + file);
        } finally {
            repl.run("%config trace=on");
        }
        assertThat(repl.run("%why --from " + file)).contains("12.0 MiB");
        assertThat(repl.run("%mem_replay --from " + file)).contains("a history with a gap");
        assertThat(repl.run("kept.add(1);\n%mem_replay")).contains("These are estimates");
    }
}
