package dev.tensorrepl.repl;

import java.io.InputStream;
import java.io.Reader;
import java.io.IOException;
import java.io.ByteArrayInputStream;
import static java.nio.charset.StandardCharsets.UTF_8;

/** Stdin for cells at the prompt. It hands out one line at a time, so that no reader swallows the next one's. */
final class TerminalInput extends InputStream {
    private final Reader terminal;
    private ByteArrayInputStream line = new ByteArrayInputStream(new byte[0]);

    TerminalInput(Reader terminal) {
        this.terminal = terminal;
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
            StringBuilder text = new StringBuilder();
            for (int c = terminal.read(); c >= 0; c = terminal.read()) {
                text.append(c == '\r' ? '\n' : (char) c);
                if (c == '\n' || c == '\r') {
                    break;
                }
            }
            line = new ByteArrayInputStream(text.toString().getBytes(UTF_8));
        }
        return line;
    }
}
