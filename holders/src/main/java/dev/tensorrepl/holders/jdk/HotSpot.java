package dev.tensorrepl.holders.jdk;

import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.heap.AddressRange;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the stacks of a JVM, and the metaspace of this one. Its own records have no names that Java can read, so they are searched
 * for values that only the wanted fields can have. Where there are none, there is no figure.
 */
public final class HotSpot {
    /** The JVM's record of a thread is larger than this. */
    private static final int THREAD_WORDS = 200;

    private static final long SMALLEST_PAGE = 4096;
    /** A loader's row ends with its address, classes, chunks and blocks. Its hidden classes may follow in another. */
    private static final Pattern LOADER_ROW =
            Pattern.compile("0x(\\p{XDigit}+) +\\d+ +\\d+ +(\\d+) .*(?:\\R +\\d+ +\\d+ +(\\d+) +\\+ hidden classes)?");

    private final ByteBuffer record =
            ByteBuffer.allocate(THREAD_WORDS * Long.BYTES).order(ByteOrder.nativeOrder());
    private @Nullable Map<Long, Long> metaspaceByAddress;

    /**
     * Returns the whole range that is reserved for a thread's stack. Only Linux tells.
     *
     * @param thread the address of its record, which is read through a file since the thread may end meanwhile
     */
    public Optional<AddressRange> stackOf(Path process, long thread) {
        try (RandomAccessFile memory =
                new RandomAccessFile(process.resolve("mem").toFile(), "r")) {
            memory.seek(thread);
            memory.readFully(record.array());
        } catch (IOException e) {
            return Optional.empty();
        }
        // The stack's top is followed by its size, and its bottom is elsewhere in the record.
        for (int i = 1; i < THREAD_WORDS; i++) {
            long size = word(i);
            long bottom = word(i - 1) - size;
            if (size > 0
                    && bottom > size
                    && (size | bottom) % SMALLEST_PAGE == 0
                    && IntStream.range(0, THREAD_WORDS).anyMatch(other -> word(other) == bottom)) {
                return Optional.of(new AddressRange(bottom, size));
            }
        }
        return Optional.empty();
    }

    /** Returns the bytes of metaspace that a loader's classes use. The first call asks the JVM about all loaders. */
    public long metaspaceOf(ClassLoader loader) {
        if (metaspaceByAddress == null) {
            metaspaceByAddress = parse(Jvm.command("vmClassloaderStats").orElse(""));
        }
        // The JVM adds a field with the address of its record. It lies among the numbers, which precede references.
        long end = RawMemory.offset(ClassLoader.class, "classes");
        for (long offset = Long.BYTES; offset + Long.BYTES <= end; offset += Long.BYTES) {
            Long bytes = metaspaceByAddress.get(RawMemory.getLong(loader, offset));
            if (bytes != null) {
                return bytes;
            }
        }
        return 0;
    }

    private long word(int index) {
        return record.getLong(index * Long.BYTES);
    }

    private static Map<Long, Long> parse(String statistics) {
        Map<Long, Long> bytes = new HashMap<>();
        LOADER_ROW
                .matcher(statistics)
                .results()
                .forEach(row -> bytes.put(
                        Long.parseUnsignedLong(row.group(1), 16),
                        Long.parseLong(row.group(2)) + (row.group(3) == null ? 0 : Long.parseLong(row.group(3)))));
        // A loader that has defined nothing yet has no record.
        bytes.remove(0L);
        return bytes;
    }
}
