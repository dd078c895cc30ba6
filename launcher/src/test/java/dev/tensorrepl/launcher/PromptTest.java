package dev.tensorrepl.launcher;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Await;
import dev.tensorrepl.launcher.support.Command;
import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jline.builtins.ScreenTerminal;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives the prompt in a real pseudo-terminal, made by util-linux's {@code script}, and reads its screen. */
class PromptTest {
    private static final int COLUMNS = 100;
    private static final int ROWS = 200;
    private static final String CTRL_C = "\003";
    private static final String CLEAR_LINE = "\025";
    private static final String LEFT = "\033OD";

    @TempDir
    Path state;

    private StringWriter raw;
    private Process process;
    private ScreenTerminal screen;

    private void start(Map<String, String> environment) throws IOException {
        // A test run in the background would pass on that it ignores Ctrl-C.
        String command = "stty cols " + COLUMNS + " rows " + ROWS + "; exec env --default-signal=INT \"$REPL\"";
        ProcessBuilder builder = new ProcessBuilder("script", "-qefc", command, "/dev/null");
        builder.environment().remove("NO_COLOR");
        builder.environment()
                .putAll(Map.of(
                        "TERM",
                        "xterm",
                        "SHELL",
                        "/bin/sh",
                        "REPL",
                        Command.SCRIPT,
                        "XDG_STATE_HOME",
                        state.toString()));
        builder.environment().putAll(environment);
        process = builder.redirectErrorStream(true).start();
        screen = new ScreenTerminal(COLUMNS, ROWS);
        raw = new StringWriter();
        Reader output = process.inputReader(UTF_8);
        ScreenTerminal target = screen;
        Thread.ofPlatform().daemon().start(() -> {
            try {
                for (int c = output.read(); c >= 0; c = output.read()) {
                    raw.append((char) c);
                    target.write(Character.isSurrogate((char) c) ? "?" : String.valueOf((char) c));
                }
            } catch (IOException e) {
                raw.append(e.toString());
            }
        });
        expect("Ctrl-D leaves.\ntensor>");
    }

    @AfterEach
    void stop() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }

    private void type(String keys) throws IOException {
        process.getOutputStream().write(keys.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    private String text() {
        return screen.toString()
                .lines()
                .map(String::stripTrailing)
                .collect(joining("\n"))
                .stripTrailing();
    }

    private void expect(String ending) {
        Await.until(() -> text().endsWith(ending), () -> "expected\n" + ending + "\nat the end of\n" + text());
    }

    private void enter(String keys, String ending) throws IOException {
        type(keys + "\r");
        expect(ending + "\ntensor>");
    }

    private void leave() throws Exception {
        type("\004");
        assertThat(process.waitFor(Duration.ofMinutes(1))).isTrue();
        assertThat(process.exitValue()).isZero();
    }

    @Test
    void aDamagedHistoryKeepsItsWholeEntries() throws Exception {
        Path history = Files.createDirectories(state.resolve("tensor-repl")).resolve("history");
        byte[] damaged = "1700000000000:6 * 7\n\0\0\377junk\n17000".getBytes(StandardCharsets.ISO_8859_1);
        Files.write(history, damaged);
        start(Map.of());
        enter("\033OA", "42");
        assertThat(raw.toString()).contains("the history was damaged");
        assertThat(history.resolveSibling("history.damaged")).hasBinaryContent(damaged);
    }

    @Test
    void ctrlCStopsOnlyTheCellInADumbTerminalToo() throws Exception {
        start(Map.of("TERM", "dumb"));
        type("{ println(\"spinning\"); while (true) {} }\r");
        expect("\nspinning");
        type(CTRL_C);
        expect("Interrupted\ntensor>");
    }

    @ParameterizedTest
    @ValueSource(strings = {"xterm", "dumb"})
    void ctrlDRightAfterEnterLeavesOnceTheCellHasRun(String terminal) throws Exception {
        start(Map.of("TERM", terminal));
        type("6 * 7\r");
        leave();
        Await.until(() -> text().contains("42"));
    }

    @Test
    void ctrlDWhileACellRunsLeavesAfterIt() throws Exception {
        start(Map.of());
        Path gate = state.resolve("gate");
        type("{ println(\"waiting\"); while (!new File(\"" + gate + "\").exists()) Thread.sleep(10); }\r");
        expect("\nwaiting");
        type("\004");
        expect("^D");
        Files.createFile(gate);
        assertThat(process.waitFor(Duration.ofMinutes(1))).isTrue();
        assertThat(process.exitValue()).isZero();
    }

    @Test
    void aSessionAtThePrompt() throws Exception {
        start(Map.of());
        assertThat(text()).hasLineCount(3);
        enter("var weights = ones(2)", "weights ==> tensor([1., 1.], shape=[2], dtype=FLOAT32)");
        assertThat(raw.toString()).containsPattern("\033\\[[\\d;]*34[\\d;]*m");
        enter("for (int i = 0; i < 2; i++) {\rprintln(i);\r}", "   ...>     println(i);\n   ...> }\n0\n1");
        enter("\"😀\".length() + weights.nume + 10" + LEFT.repeat(5) + "\t", "$3 ==> 14");
        enter("%who\t", "64 B");

        type("weights.transpose(\033[Z");
        expect("    A view with two dimensions swapped.\ntensor> weights.transpose(");
        enter(CLEAR_LINE + "1", "$5 ==> 1");

        type("{ println(\"spinning\"); while (true) {} }\r");
        expect("\nspinning");
        type(CTRL_C);
        expect("Interrupted\ntensor>");
        type("{ new Thread(() -> println(\"from a thread\")).start(); Thread.sleep(600_000); }\r");
        // The screen does not show the line's end, which the echo of Ctrl-C could overtake.
        Await.until(() -> raw.toString().contains("from a thread\r\n"), this::text);
        type(CTRL_C);
        expect("from a thread\n^C\nInterrupted\ntensor>");
        enter("weights.numel()", "$8 ==> 2");

        type(
                "{ var in = new Scanner(System.in); println(\"first?\"); var a = in.nextLine(); println(\"second?\"); println(a + in.nextLine()); }\r");
        expect("\nfirst?");
        type("ab\r");
        expect("\nsecond?");
        enter("cd", "\nabcd");
        type("{ println(\"never?\"); System.in.read(); }\r");
        expect("\nnever?");
        type(CTRL_C);
        expect("Interrupted\ntensor>");
        type("weights.su\t");
        expect("sum(");
        type(CTRL_C);
        expect("\ntensor>");
        enter("6 * 7", "$11 ==> 42");
        leave();

        start(Map.of("NO_COLOR", "1"));
        type("\022weights = on");
        expect("tensor> var weights = ones(2)\nbck-i-search: weights = on_");
        enter("", "dtype=FLOAT32)");
        enter("nope", "symbol:   variable nope");
        assertThat(raw.toString()).doesNotContainPattern("\033\\[[\\d;]*[39][1-7]m");
        leave();
    }
}
