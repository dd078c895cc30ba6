package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.common.Bytes;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Reads a process's anonymous memory through {@code /proc}, where a wild or stale address is an error and no crash. */
final class AddressSpace implements AutoCloseable {

    static final int PAGE = 4096;

    private static final int PAGES_KEPT = 512;
    private static final long MAX_GLOBALS = 8 * Bytes.MIB;
    private static final Pattern MAPPING =
            Pattern.compile("(?m)^(\\p{XDigit}+)-(\\p{XDigit}+) (\\S+) \\S+ \\S+ (\\d+) *(.*)$");

    /** Memory that no file backs. The one that {@code brk} grows is the main heap. */
    record Mapping(long start, long end, boolean isMainHeap) {}

    private final NavigableMap<Long, Mapping> mappings = new TreeMap<>();
    private final SequencedMap<Long, LongBuffer> pages = new LinkedHashMap<>(PAGES_KEPT, 1, true);
    private final List<Mapping> globals = new ArrayList<>();
    private final Path process;
    private @Nullable RandomAccessFile memory;
    private Mapping jvm = new Mapping(0, 0, false);
    private long lastPage;
    private @Nullable LongBuffer lastWords;

    /** Where the system does not tell, there are no mappings, and so no address is valid. */
    AddressSpace(Path process) {
        this.process = process;
        // Not a channel, which an interrupt would close.
        try (InputStream maps = new FileInputStream(process.resolve("maps").toFile())) {
            for (MatchResult line : MAPPING.matcher(new String(maps.readAllBytes(), StandardCharsets.ISO_8859_1))
                    .results()
                    .toList()) {
                Mapping mapping = new Mapping(
                        Long.parseUnsignedLong(line.group(1), 16),
                        Long.parseUnsignedLong(line.group(2), 16),
                        line.group(5).equals("[heap]"));
                if (line.group(5).endsWith("/libjvm.so")) {
                    jvm = new Mapping(jvm.start == 0 ? mapping.start : jvm.start, mapping.end, false);
                }
                if (!line.group(3).equals("rw-p")) {
                    continue;
                }
                boolean ofFile = !line.group(4).equals("0");
                // A library's variables that start as 0 follow those that its file has.
                if (ofFile
                        || (!globals.isEmpty()
                                && globals.getLast().end == mapping.start
                                && !mappings.containsKey(globals.getLast().start))) {
                    globals.add(mapping);
                }
                if (!ofFile && !line.group(5).equals("[stack]")) {
                    mappings.put(mapping.start, mapping);
                }
            }
        } catch (IOException noProc) {
            mappings.clear();
        }
    }

    @Nullable
    Mapping mappingOf(long address) {
        Map.Entry<Long, Mapping> below = address % Long.BYTES == 0 && address > Integer.MAX_VALUE && address < 1L << 56
                ? mappings.floorEntry(address)
                : null;
        return below != null && address < below.getValue().end ? below.getValue() : null;
    }

    /** Whether an address is in the JVM's own library, as the first word of one of its C++ objects is. */
    boolean isInJvm(long address) {
        return address >= jvm.start && address < jvm.end;
    }

    /** The addresses that the global variables of libraries have, in order. */
    long[] globalPointers() {
        return globals.stream()
                .flatMapToLong(data -> LongStream.iterate(
                        data.start, at -> at < Math.min(data.end, data.start + MAX_GLOBALS), at -> at + Long.BYTES))
                .map(this::word)
                .filter(value -> mappingOf(value) != null)
                .sorted()
                .toArray();
    }

    /** The 8 bytes at an aligned address, or 0 if they cannot be read. */
    long word(long address) {
        long page = address & -PAGE;
        LongBuffer words = page == lastPage ? lastWords : pages.get(page);
        if (words == null) {
            byte[] bytes = new byte[PAGE];
            try {
                memory = memory != null
                        ? memory
                        : new RandomAccessFile(process.resolve("mem").toFile(), "r");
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
        lastPage = page;
        lastWords = words;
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
