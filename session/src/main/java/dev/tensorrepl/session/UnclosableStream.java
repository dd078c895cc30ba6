package dev.tensorrepl.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.io.PrintStream;

/** Stdout or stderr for cells. Closing it, as a try-with-resources on a writer around it does, only flushes. */
public final class UnclosableStream extends PrintStream {
    public UnclosableStream(OutputStream target) {
        super(target, true, UTF_8);
    }

    @Override
    public void close() {
        flush();
    }
}
