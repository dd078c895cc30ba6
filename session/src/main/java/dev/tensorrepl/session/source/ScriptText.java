package dev.tensorrepl.session.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Optional;

/** Reads scripts: UTF-8, or UTF-16 with a byte order mark. */
public final class ScriptText {
    private static final int MAX_BYTES = 16 << 20;

    private ScriptText() {}

    /** Reads a file, or throws a {@link CellFailure} with the path and the reason. */
    public static String read(String file) {
        try {
            Path path = UserFiles.path(file);
            if (Files.isDirectory(path)) {
                throw new IOException("it is a folder");
            }
            try (InputStream in = Files.newInputStream(path)) {
                return read(in);
            }
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
    }

    /** Reads to the end of a stream. */
    public static String read(InputStream in) throws IOException {
        return decode(in.readNBytes(MAX_BYTES + 1));
    }

    /** Reads one line with its line break, and not a byte more. Empty at the end of the stream. */
    public static Optional<String> readLine(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = in.read(); next >= 0; next = in.read()) {
            line.write(next);
            if (next == '\n' || line.size() > MAX_BYTES) {
                break;
            }
        }
        return line.size() == 0 ? Optional.empty() : Optional.of(decode(line.toByteArray()));
    }

    /** Whether text that starts with these bytes is UTF-16. */
    public static boolean isWide(byte[] start) {
        return start.length >= 2 && HexFormat.of().formatHex(start, 0, 2).matches("feff|fffe");
    }

    /** The text, with {@code \n} for every line break and a first line that starts with {@code #!} left blank. */
    private static String decode(byte[] bytes) throws IOException {
        if (bytes.length > MAX_BYTES) {
            throw new IOException("a script has at most 16 MiB");
        }
        try {
            String text = (isWide(bytes) ? StandardCharsets.UTF_16 : UTF_8)
                    .newDecoder()
                    .decode(ByteBuffer.wrap(bytes))
                    .toString();
            if (text.indexOf(0) >= 0) {
                throw new CharacterCodingException();
            }
            return text.replaceFirst("\\A\uFEFF?(#!.*)?", "")
                    .replace("\r\n", "\n")
                    .replace('\r', '\n');
        } catch (CharacterCodingException e) {
            throw new IOException("it is not UTF-8 text; save it as that", e);
        }
    }
}
