package dev.tensorrepl.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;

/** Stdin for cells. It hands out one line at a time, so that no reader swallows the next one's. */
public abstract class LineInput extends InputStream {
    private ByteArrayInputStream line = new ByteArrayInputStream(new byte[0]);

    protected LineInput() {}

    /** The next line with its line break, or nothing at the end of input. */
    protected abstract String readLine() throws IOException;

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
}
