package dev.tensorrepl.common.pickle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/** Cuts a pickle into opcodes and their arguments. */
final class Scanner {
    private static final int MAX_CONTENT = 64 << 20;
    private static final int MAX_NAME = 1_000;

    private final InputStream in;
    private final byte[] buffer = new byte[1 << 16];
    private int at;
    private int end;
    private long passed;

    /** The argument of the last opcode. */
    long number;

    Scanner(InputStream in) throws IOException {
        this.in = in;
        if (read() != Opcode.PROTO) {
            throw new IOException("it is not a pickle of protocol 2 or later");
        }
        int protocol = read();
        if (protocol < 2 || protocol > 5) {
            throw new IOException("it has pickle protocol " + protocol + ", and only 2 to 5 are read");
        }
    }

    int next() throws IOException {
        int opcode = read();
        int bytes = Opcode.numberBytes(opcode);
        long value = 0;
        for (int i = 0; i < bytes; i++) {
            value |= (long) read() << (8 * i);
        }
        number = value;
        return opcode;
    }

    /** The bytes that the last number counted. */
    byte[] content() throws IOException {
        byte[] bytes = new byte[contentLength()];
        for (int filled = 0; filled < bytes.length; ) {
            int some = Math.min(bytes.length - filled, available());
            System.arraycopy(buffer, at, bytes, filled, some);
            at += some;
            filled += some;
        }
        return bytes;
    }

    void skipContent(boolean anyLength) throws IOException {
        for (long left = anyLength && number >= 0 ? number : contentLength(); left > 0; ) {
            int some = (int) Math.min(left, available());
            at += some;
            left -= some;
        }
    }

    /** Reads a module and a name, each from a line of its own. */
    String global() throws IOException {
        return line() + "." + line();
    }

    long position() {
        return passed + at;
    }

    IOException damaged(String what) {
        return new IOException("it is damaged near byte " + Words.number(position()) + ": " + what);
    }

    String line() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int c = read(); c != '\n'; c = read()) {
            line.write(c);
            if (line.size() > MAX_NAME) {
                throw damaged("a line does not end");
            }
        }
        return line.toString(UTF_8);
    }

    private int contentLength() throws IOException {
        if (number < 0 || number > MAX_CONTENT) {
            throw damaged("a string is longer than the limit of " + Bytes.format(MAX_CONTENT));
        }
        return (int) number;
    }

    private int read() throws IOException {
        if (at == end) {
            fill();
        }
        return buffer[at++] & 0xff;
    }

    private int available() throws IOException {
        if (at == end) {
            fill();
        }
        return end - at;
    }

    private void fill() throws IOException {
        passed += end;
        at = 0;
        end = in.readNBytes(buffer, 0, buffer.length);
        if (end == 0) {
            throw new IOException("it is cut short, after " + Words.count(passed, "byte"));
        }
    }
}
