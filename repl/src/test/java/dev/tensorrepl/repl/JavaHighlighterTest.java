package dev.tensorrepl.repl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.stream.Stream;
import org.jline.reader.LineReader;
import org.jline.reader.impl.LineReaderImpl;
import org.jline.terminal.impl.DumbTerminal;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStyle;
import org.junit.jupiter.api.Test;

class JavaHighlighterTest {
    @Test
    void coloursFollowTheTokensAndTheTextStaysAsTyped() throws IOException {
        String typed = "%time new String(\"new\")  // new \"";
        try (var terminal = new DumbTerminal(InputStream.nullInputStream(), OutputStream.nullOutputStream())) {
            LineReader reader = new LineReaderImpl(terminal) {
                @Override
                public RegionType getRegionActive() {
                    return RegionType.NONE;
                }
            };
            AttributedString line = new JavaHighlighter().highlight(reader, typed);
            assertThat(line.toString()).isEqualTo(typed);
            assertThat(Stream.of("%time", "new S", "String", "new\"", "new \"")
                            .map(part -> line.styleAt(typed.indexOf(part))))
                    .containsExactly(
                            AttributedStyle.BOLD.foreground(AttributedStyle.MAGENTA),
                            AttributedStyle.BOLD.foreground(AttributedStyle.BLUE),
                            AttributedStyle.DEFAULT,
                            AttributedStyle.DEFAULT.foreground(AttributedStyle.GREEN),
                            AttributedStyle.DEFAULT.faint());
        }
    }
}
