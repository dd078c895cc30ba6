package dev.tensorrepl.launcher;

import java.io.OutputStream;
import java.io.PrintStream;

/** Ends the process when the reader of stdout has gone, as a signal would end other programs in a pipe. */
final class WatchedOutput extends OutputStream {
    private final PrintStream target;

    WatchedOutput(PrintStream target) {
        this.target = target;
    }

    @Override
    public void write(int oneByte) {
        target.write(oneByte);
        flush();
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        target.write(bytes, offset, length);
        flush();
    }

    @Override
    public void flush() {
        if (target.checkError()) {
            System.err.println("tensor-repl: stopped, since stdout is closed or full");
            System.exit(Main.FAILED);
        }
    }
}
