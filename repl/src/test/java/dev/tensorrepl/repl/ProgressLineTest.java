package dev.tensorrepl.repl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.display.Display;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class ProgressLineTest {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final PrintStream err = new PrintStream(written, true, UTF_8);

    @Test
    void aLogGetsOnlyFinishedBars() {
        ProgressLine line = new ProgressLine(err, false);
        line.update("a", bar("epoch", 1), 80);
        assertThat(written.size()).isZero();
        line.update("a", bar("epoch", 10), 80);
        assertThat(written.toString(UTF_8)).startsWith("epoch").hasLineCount(1).doesNotContain("\r");
    }

    @Test
    void nestedBarsShareOneLineThatDoesNotWrap() {
        ProgressLine line = new ProgressLine(err, true);
        line.update("a", bar("epoch", 1), 80);
        line.update("b", bar("batch", 5), 80);
        String shown = written.toString(UTF_8).lines().toList().getLast();
        assertThat(shown).containsSubsequence("epoch", " | ", "batch").hasSizeLessThan(80);
        written.reset();
        line.clear();
        assertThat(written.toString(UTF_8)).isEqualTo("\r" + " ".repeat(shown.length()) + "\r");
    }

    private static Display.Progress bar(String label, long done) {
        return new Display.Progress(label, done, 10, "", done == 10);
    }
}
