package dev.tensorrepl.tensor.files.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import dev.tensorrepl.tensor.files.io.TensorFiller;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table that has nothing but bare numbers below its heading, straight from its bytes. At anything else it gives
 * up, and leaves the file to {@link CsvRows}. That reader cannot serve alone: two passes of FastCSV over short numbers take
 * longer than all of {@code numpy.loadtxt}, before a single number is converted.
 */
final class PlainTable {
    private static final byte[] BYTE_ORDER_MARK = "\ufeff".getBytes(UTF_8);

    /** Takes one line, which a line break follows. Returns false to give up. */
    private interface Lines {
        boolean take(int start, int end);
    }

    private final CsvRows source;
    private final CsvRow first;
    private final CsvElements elements;
    private final PlainNumber number = new PlainNumber();
    private final byte[] bytes = new byte[TensorFiller.CHUNK_BYTES + Long.BYTES];
    private final ByteBuffer words = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    private long rows;

    private PlainTable(CsvRows source, CsvRow first, CsvElements elements) {
        this.source = source;
        this.first = first;
        this.elements = elements;
    }

    /** Returns null if the table is not plain. It is given the first row of data. */
    static @Nullable TensorImpl load(CsvRows source, CsvRow first, CsvElements elements) throws IOException {
        CsvOptions options = source.options();
        // Between semicolons, a point may be a thousands mark.
        boolean point = options.decimal == null ? source.separator() != ';' : options.decimal == '.';
        return point && options.columns.isEmpty() && options.missing.isEmpty() && first.filled() == first.size()
                ? new PlainTable(source, first, elements).load()
                : null;
    }

    private @Nullable TensorImpl load() throws IOException {
        long size = Files.size(source.file());
        source.monitor().expect(size);
        if (!forEachLine(Files.newInputStream(source.file()), (start, _) -> ++rows > 0 && bytes[start] > ' ')
                || rows == 0
                || rows * first.size() > size) {
            return null;
        }
        try {
            return OpScope.step(this::fill);
        } catch (FileException notPlain) {
            return null;
        }
    }

    private TensorImpl fill() throws IOException {
        TensorFiller filler = new TensorFiller(
                elements.dtype, first.size() == 1 ? new long[] {rows} : new long[] {rows, first.size()});
        InputStream in = source.monitor().watch(Files.newInputStream(source.file()));
        if (!forEachLine(in, (start, end) -> --rows >= 0 && convert(start, end, filler)) || rows != 0) {
            throw new FileException("it is not a plain table");
        }
        return filler.finish();
    }

    private boolean convert(int start, int end, TensorFiller filler) {
        int at = start;
        for (int left = first.size(); left > 0; left--) {
            int after = number.read(bytes, at);
            if (after < 0 || !elements.tryPut(number.value, filler.room())) {
                for (after = at; after < end && bytes[after] != source.separator(); ) {
                    after++;
                }
                String cell = new String(bytes, at, after - at, UTF_8);
                // A row of empty cells is a blank one, and so are spaces between spaces.
                String text = cell.isEmpty() && (at == start || source.separator() == ' ')
                        ? null
                        : CsvCells.inJavaSyntax(cell, '.');
                if (text == null || !(text.equals(cell) || text.matches("NaN|-?Infinity"))) {
                    return false;
                }
                elements.put(text, filler.room());
            }
            if ((left == 1 ? after != end : bytes[after] != source.separator())
                    || after - at > CsvCells.MAX_NUMBER_LENGTH) {
                return false;
            }
            at = after + 1;
        }
        return true;
    }

    /** Where the next byte below 14 is. It looks at eight at once: only such a byte borrows in the subtraction. */
    private int nextControl(int from, int end) {
        for (int at = from; at < end; at += Long.BYTES) {
            long word = words.getLong(at);
            long found = (word - 0x0e0e0e0e0e0e0e0eL) & ~word & 0x8080808080808080L;
            if (found != 0) {
                return at + Long.numberOfTrailingZeros(found) / Byte.SIZE;
            }
        }
        return end;
    }

    /** Passes on the lines that are not empty, from the first row of data on, and closes the stream. */
    private boolean forEachLine(InputStream stream, Lines lines) throws IOException {
        try (stream) {
            long line = 1;
            int kept = 0;
            for (boolean more = true; more; ) {
                LoadMonitor.stopIfInterrupted();
                int length = kept + stream.readNBytes(bytes, kept, TensorFiller.CHUNK_BYTES - kept);
                more = length == TensorFiller.CHUNK_BYTES;
                if (!more) {
                    bytes[length++] = '\n';
                }
                int start = line == 1 && Arrays.equals(bytes, 0, 3, BYTE_ORDER_MARK, 0, 3) ? 3 : 0;
                for (int at = nextControl(start, length); at < length; at = nextControl(at + 1, length)) {
                    if (bytes[at] == '\n') {
                        int end = at > start && bytes[at - 1] == '\r' ? at - 1 : at;
                        if (line++ >= first.line() && end > start && !lines.take(start, end)) {
                            return false;
                        }
                        start = at + 1;
                    } else if (bytes[at] == 0 || (bytes[at] == '\r' && at + 1 < length && bytes[at + 1] != '\n')) {
                        // The file is UTF-16, or its lines end in a way that the other reader counts differently.
                        return false;
                    }
                }
                kept = length - start;
                if (kept > bytes.length / 2) {
                    return false;
                }
                System.arraycopy(bytes, start, bytes, 0, kept);
            }
            return true;
        }
    }
}
