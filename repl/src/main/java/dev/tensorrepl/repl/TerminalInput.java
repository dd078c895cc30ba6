package dev.tensorrepl.repl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.session.Session;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.terminal.Terminal;

/**
 * Stdin for cells at the prompt. It hands out one line at a time, so that no reader swallows the next one's, and unlike
 * the real stdin it gives way to Ctrl-C.
 */
final class TerminalInput extends InputStream {
    private final Terminal terminal;
    private final Session session;
    private ByteArrayInputStream line = new ByteArrayInputStream(new byte[0]);

    TerminalInput(Terminal terminal, Session session) {
        this.terminal = terminal;
        this.session = session;
    }

    @Override
    public int read() throws IOException {
        return currentLine().read();
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        return length == 0 ? 0 : currentLine().read(target, offset, length);
    }

    @Override
    public int available() {
        return line.available();
    }

    private ByteArrayInputStream currentLine() throws IOException {
        if (line.available() == 0) {
            line = new ByteArrayInputStream(readLine().getBytes(UTF_8));
        }
        return line;
    }

    /** Empty at Ctrl-D. */
    private String readLine() throws IOException {
        try {
            return LineReaderBuilder.builder()
                            .terminal(terminal)
                            .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
                            .build()
                            .readLine()
                    + "\n";
        } catch (EndOfFileException e) {
            return "";
        } catch (UserInterruptException e) {
            session.interrupt();
            throw new InterruptedIOException();
        }
    }
}
