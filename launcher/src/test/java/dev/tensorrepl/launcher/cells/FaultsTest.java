package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Await;
import dev.tensorrepl.launcher.support.Command;
import dev.tensorrepl.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What goes wrong around the process. */
class FaultsTest {
    @TempDir
    Path folder;

    private Command inShell(String line) throws Exception {
        ProcessBuilder builder = new ProcessBuilder("bash", "-c", line).directory(folder.toFile());
        builder.environment().put("REPL", Command.SCRIPT);
        return Command.run(builder, "");
    }

    private List<String> files() {
        return List.of(folder.toFile().list());
    }

    @Test
    void aSaveThatRunsOutOfRoomSaysSoAndLeavesTheOldFile() throws Exception {
        // A limit on the size of files fails a write midway, as a full disk does.
        Command run = inShell("""
                "$REPL" --version >/dev/null; ulimit -f 100
                "$REPL" --keep-going -e 'save(ones(3), "x.npy"); save(ones(1 << 20), "x.npy");' -e 'load("x.npy").sum().item()'
                """);
        assertThat(run.err()).contains("save: cannot write x.npy: File too large");
        assertThat(run.out()).isEqualTo("3.0\n");
        assertThat(files()).containsExactly("x.npy");
    }

    @Test
    void printingIntoAClosedPipeStops() throws Exception {
        Command run = inShell("\"$REPL\" -e 'while (true) println(1);' | head -1; exit ${PIPESTATUS[0]}");
        assertThat(run).isEqualTo(new Command(1, "1\n", "tensor-repl: stopped, since stdout is closed or full\n"));
    }

    @Test
    void sigtermDuringASaveLeavesTheOldFileAndNoDraft() throws Exception {
        Process process = Command.builder(
                        "-e", "save(ones(3), \"x.csv\"); println(); save(rand(1).expand(1L << 32), \"x.csv\");")
                .directory(folder.toFile())
                .start();
        try {
            assertThat(process.getInputStream().read()).isEqualTo('\n');
            Await.until(() -> files().size() == 2);
            process.toHandle().destroy();
            assertThat(process.waitFor()).isEqualTo(143);
        } finally {
            process.destroyForcibly();
        }
        assertThat(files()).containsExactly("x.csv");
        assertThat(TensorFiles.load(folder.resolve("x.csv").toString()).toLongArray())
                .containsExactly(1, 1, 1);
    }
}
