package dev.tensorrepl.repl;

import dev.tensorrepl.session.LineInput;
import dev.tensorrepl.session.Session;
import java.io.IOException;
import java.io.InterruptedIOException;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.terminal.Terminal;

/** Stdin for cells at the prompt. Unlike the real stdin it gives way to Ctrl-C. */
final class TerminalInput extends LineInput {
    private final Terminal terminal;
    private final Session session;

    TerminalInput(Terminal terminal, Session session) {
        this.terminal = terminal;
        this.session = session;
    }

    @Override
    protected String readLine() throws IOException {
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
