package dev.tensorrepl.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;

/** Stdout or stderr in a notebook. A character may arrive in pieces. */
final class CellOutput extends OutputStream {
    private static final int CHUNK = 8192;

    private final Publisher publisher;
    private final String name;
    private final CharsetDecoder decoder = UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
    private final ByteBuffer bytes = ByteBuffer.allocate(CHUNK);
    private final CharBuffer characters = CharBuffer.allocate(CHUNK);

    CellOutput(Publisher publisher, String name) {
        this.publisher = publisher;
        this.name = name;
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] source, int offset, int length) {
        int done = 0;
        while (done < length) {
            int count = Math.min(bytes.remaining(), length - done);
            decoder.decode(bytes.put(source, offset + done, count).flip(), characters.clear(), false);
            bytes.compact();
            done += count;
            if (characters.position() > 0) {
                publisher.print(name, characters.flip().toString());
            }
        }
    }
}
