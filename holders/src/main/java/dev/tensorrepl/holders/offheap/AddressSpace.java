package dev.tensorrepl.holders.offheap;

import java.nio.LongBuffer;
import java.util.LinkedHashMap;
import java.util.TreeMap;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.nio.ByteOrder;
import java.io.UncheckedIOException;
import java.io.FileInputStream;
import java.nio.ByteBuffer;
import java.io.RandomAccessFile;
import java.util.NavigableMap;
import java.nio.file.Path;
import java.util.SequencedMap;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import java.util.regex.Pattern;
/** Reads a process's anonymous memory through {@code /proc}, where a wild or stale address is an error and no crash. */
final class AddressSpace implements AutoCloseable {

    static final int PAGE = 4096;

    private static final int PAGES_KEPT = 512;
    private static final Pattern MAPPING =
            Pattern.compile("(?m)^(\\p{XDigit}+)-(\\p{XDigit}+) rw-p \\S+ \\S+ 0 *(\\[heap])?(\\[anon:.*)?$");

    /** Memory that no file backs. The one that {@code brk} grows is the main heap. */
    record Mapping(long start, long end, boolean isMainHeap) {}

    private final NavigableMap<Long, Mapping> mappings = new TreeMap<>();
    private final SequencedMap<Long, LongBuffer> pages = new LinkedHashMap<>(PAGES_KEPT, 1, true);
    private final Path process;
    private @Nullable RandomAccessFile memory;

    /** Where the system does not tell, there are no mappings, and so no address is valid. */
    AddressSpace(Path process) {
        this.process = process;
        // Not a channel, which an interrupt would close.
        try (InputStream maps = new FileInputStream(process.resolve("maps").toFile())) {
            MAPPING.matcher(new String(maps.readAllBytes(), StandardCharsets.ISO_8859_1)).results().forEach(line -> {
                long start = Long.parseUnsignedLong(line.group(1), 16);
                mappings.put(start, new Mapping(start, Long.parseUnsignedLong(line.group(2), 16), line.group(3) != null));
            });
        } catch (IOException noProc) {
            mappings.clear();
        }
    }

    @Nullable
    Mapping mappingOf(long address) {
        Map.Entry<Long, Mapping> below = address % Long.BYTES == 0 ? mappings.floorEntry(address) : null;
        return below != null && address < below.getValue().end ? below.getValue() : null;
    }

    /** The 8 bytes at an aligned address, or 0 if they cannot be read. */
    long word(long address) {
        long page = address & -PAGE;
        LongBuffer words = pages.get(page);
        if (words == null) {
            byte[] bytes = new byte[PAGE];
            try {
                memory = memory != null ? memory : new RandomAccessFile(process.resolve("mem").toFile(), "r");
                memory.seek(page);
                memory.readFully(bytes);
            } catch (IOException unmappedMeanwhile) {
                return 0;
            }
            words = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer();
            pages.put(page, words);
            if (pages.size() > PAGES_KEPT) {
                pages.pollFirstEntry();
            }
        }
        return words.get((int) (address - page) / Long.BYTES);
    }

    @Override
    public void close() {
        pages.clear();
        try (var _ = memory) {
            memory = null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
