package dev.tensorrepl.launcher;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Command;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CommandLineTest {
    @TempDir
    Path folder;

    @Test
    void aScriptStopsAtItsFirstFailureWithFileAndLine() throws Exception {
        Files.writeString(folder.resolve("a b.jsh"), "ones(2)\n    .add(1)\n\nint 数 = \"中文\";\nprintln(\"after\");\n");
        ProcessBuilder builder = Command.builder("a b.jsh").directory(folder.toFile());
        builder.environment().put("LC_ALL", "C");
        assertThat(Command.run(builder, ""))
                .isEqualTo(new Command(1, "tensor([2., 2.], shape=[2], dtype=FLOAT32)\n", """
                a b.jsh:4: error: incompatible types: String cannot be converted to int
                    int 数 = "中文";
                             ^
                """));
    }

    @Test
    void aPipeKeepsGoingWhenAskedAndCellsCanReadIt() throws Exception {
        Command run =
                Command.run(Command.builder("--keep-going"), "zeros(-1)\nvar name = (char) System.in.read();\nx\nname");
        assertThat(run.out()).isEqualTo("'x'\n");
        assertThat(run.err())
                .startsWith("<stdin>:1: IllegalArgumentException: zeros:")
                .hasLineCount(2);
        assertThat(run.status()).isEqualTo(1);
    }

    @Test
    void flagsReachTheAllocatorAndTheJvmWithNoWarnings() throws Exception {
        Command run = Command.run(
                "--allocator",
                "arrayfire",
                "--memory-limit=1MiB",
                "--device",
                "cpu",
                "-J-Dgreeting=hi",
                "--class-path",
                folder.toString(),
                "-e",
                "var a = ones(1); System.getProperty(\"greeting\") + memoryAllocated()",
                "-e",
                "%config limit",
                "-e",
                "/exit 7");
        assertThat(run).isEqualTo(new Command(7, "\"hi1024\"\nlimit  1.0 MiB\n", ""));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--bogus | Unknown option",
                "--device=tpu | --device: there is no device",
                "--memory-limit=-5 | --memory-limit:",
                "--allocator=fast | --allocator: there is no allocator",
                "--class-path=none.jar | none.jar: there is no such file",
                "-J-Xbogus | the JVM does not start with -Xbogus",
                "missing.jsh | cannot read missing.jsh"
            })
    void wrongUsageExitsWithTwo(String argument, String message) throws Exception {
        Command run = Command.run(argument);
        assertThat(run.err()).startsWith("tensor-repl: ").contains(message);
        assertThat(run.out()).isEmpty();
        assertThat(run.status()).isEqualTo(2);
    }

    @Test
    void helpAndVersionGoToStdout() throws Exception {
        assertThat(Command.run("--help").out()).contains("--memory-limit", "Exit status");
        assertThat(Command.run("--version").out()).matches("tensor-repl \\d+\\.\\d+\\.\\d+\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"tensor-repl", "scripts/test"})
    void withNoJdk25TheScriptsSayInTwoLinesHowToGetOne(String script) throws Exception {
        for (String tool : List.of("bash", "readlink", "dirname")) {
            Path real = Stream.of("/usr/bin", "/bin")
                    .map(bin -> Path.of(bin, tool))
                    .filter(Files::exists)
                    .findFirst()
                    .orElseThrow();
            Files.createSymbolicLink(folder.resolve(tool), real);
        }
        ProcessBuilder builder = new ProcessBuilder(Command.ROOT.resolve(script).toString());
        builder.environment().clear();
        builder.environment().putAll(Map.of("PATH", folder.toString(), "TENSOR_REPL_JDK_FOLDERS", ""));
        Command run = Command.run(builder, "");
        assertThat(run.err()).contains("needs a JDK 25", "JAVA_HOME").hasLineCount(2);
        assertThat(run.status()).isNotZero();
    }

    @ParameterizedTest
    @CsvSource({"26, 25, 25", "26, 21, 26", "21, 27, 27", "25, 26, 25"})
    void theTestedJdkIsPreferredToANewerOne(int atJavaHome, int installed, int chosen) throws Exception {
        Path jdks = Files.createDirectory(folder.resolve("jdks"));
        for (int version : List.of(atJavaHome, installed)) {
            Path home = (version == installed ? jdks : folder).resolve("jdk-" + version);
            Files.copy(
                    Path.of("/bin/true"),
                    Files.createDirectories(home.resolve("bin")).resolve("javac"));
            Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + ".0.1\"\n");
        }
        ProcessBuilder builder = new ProcessBuilder(
                "/bin/bash",
                "-ec",
                ". \"$0\"; find_jdk; echo \"$JAVA_HOME\"",
                Command.ROOT.resolve("scripts/jdk.sh").toString());
        builder.environment().put("PATH", folder.toString());
        builder.environment()
                .put("JAVA_HOME", folder.resolve("jdk-" + atJavaHome).toString());
        builder.environment().put("TENSOR_REPL_JDK_FOLDERS", jdks.toString());
        assertThat(Command.run(builder, "").out()).endsWith("/jdk-" + chosen + "\n");
    }

    @Test
    void aFlagThatDisablesCollectionDoesNotLeaveDeadTensorsCounted() throws Exception {
        Command run = Command.run("-J-XX:+DisableExplicitGC", "-e", """
                var kept = new ArrayList<>(List.of(ones(1 << 20)));
                Object churn; for (int i = 0; i < 200_000; i++) churn = new byte[1000];
                kept.clear();
                memoryAllocated()
                """);
        assertThat(run).isEqualTo(new Command(0, "0\n", ""));
    }

    @Test
    void gcReturnsTheJavaHeapThoughNoTensorIsAlive() throws Exception {
        Command run = Command.run("-e", """
                long rss() throws IOException { return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4096; }
                var b = new byte[400 << 20]; long before = rss();
                %del b
                %gc
                before - rss() > 350 << 20
                """);
        assertThat(run.out()).endsWith("true\n");
    }

    @Test
    void aFullJavaHeapLeavesTheVariablesAndAWayOut() throws Exception {
        Command run = Command.run("-J-Xmx160m", "--keep-going", "-e", """
                var a = ones(3);
                var hog = new ArrayList<long[]>();
                while (true) hog.add(new long[1000]);
                a.numel()
                hog = null;
                new long[5_000_000].length + a.numel()
                """);
        assertThat(run.err()).startsWith("<-e>:3: OutOfMemoryError: Java heap space\nThe Java heap is full.");
        assertThat(run.out()).isEqualTo("3\n5000003\n");
    }

    @Test
    void opsGoOnAfterTheFirstOnesOverflowedTheStack() throws Exception {
        Command run = Command.run("-e", """
                double dive() { try { return dive(); } catch (StackOverflowError e) { return arange(4).add(1).matmul(ones(INT64, 4)).exp().sum().item(); } }
                println(Math.round(dive()) + " " + ones(2).add(1).sum().item());""");
        assertThat(run.out() + run.err()).isEqualTo("22026 4.0\n");
    }
}
