package dev.tensorrepl.memory.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The memory of glibc's {@code malloc}, from which the JVM, direct buffers, arenas and native libraries take theirs. */
@SuppressWarnings("restricted")
public final class CHeap {
    /** Each heap but the first starts at a multiple of this, which is also its largest size. */
    private static final long HEAP_ALIGNMENT = 64 * Bytes.MIB;

    private static final Pattern MAPPING =
            Pattern.compile("(?m)^(\\p{XDigit}+)-(\\p{XDigit}+) rw-p \\S+ \\S+ 0 *(\\[heap])?$");
    private static final Pattern TOTAL =
            Pattern.compile("<\\w+ type=\"(fast|rest|mmap|current)\"[^>]* size=\"(\\d+)\"");

    /** Without native access, a call would make the JVM print a warning. */
    private static final boolean MAY_CALL = CHeap.class.getModule().isNativeAccessEnabled();

    private static final Optional<MethodHandle> MALLINFO = find(
            "mallinfo2", FunctionDescriptor.of(MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, JAVA_LONG))));

    /**
     * What malloc counts.
     *
     * @param inHeaps in use in the heaps, which small blocks share
     * @param mapped in use in blocks that are mapped one by one
     * @param free in the heaps, whether it was returned to the system or not
     */
    public record Usage(long inHeaps, long mapped, long free) {
        public long inUse() {
            return inHeaps + mapped;
        }
    }

    private CHeap() {}

    /** Returns empty without glibc. */
    public static Optional<Usage> usage() {
        return MAY_CALL
                ? MALLINFO.map(CHeap::call)
                : Jvm.command("systemNativeHeapInfo").flatMap(CHeap::parse);
    }

    /** Returns the free pages to the system. */
    public static void trim() {
        Jvm.command("systemTrimNativeHeap");
    }

    /** The resident bytes of the heaps. Less what is in use, that is the free space which a trim would return. */
    public static long resident(ResidentPages pages) throws IOException {
        long bytes = 0;
        try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "r");
                InputStream maps = new FileInputStream("/proc/self/maps")) {
            for (MatchResult mapping : MAPPING.matcher(new String(maps.readAllBytes(), ISO_8859_1))
                    .results()
                    .toList()) {
                long start = Long.parseUnsignedLong(mapping.group(1), 16);
                long end = Long.parseUnsignedLong(mapping.group(2), 16);
                if (mapping.group(3) != null) {
                    bytes += pages.bytesIn(start, end - start);
                    continue;
                }
                for (long heap = Bytes.roundUp(start, HEAP_ALIGNMENT); heap < end; heap += HEAP_ALIGNMENT) {
                    bytes += pages.bytesIn(heap, 1) == 0 ? 0 : pages.bytesIn(heap, heapSize(memory, heap));
                }
            }
        }
        return bytes;
    }

    /**
     * Returns 0 unless the address has a heap's header, which holds its arena, the previous heap and two sizes. The arena
     * follows such a header.
     */
    private static long heapSize(RandomAccessFile memory, long address) {
        ByteBuffer header = ByteBuffer.allocate(4 * Long.BYTES).order(ByteOrder.nativeOrder());
        try {
            memory.seek(address);
            memory.readFully(header.array());
        } catch (IOException unmappedMeanwhile) {
            return 0;
        }
        long arena = header.getLong() % HEAP_ALIGNMENT;
        long previous = header.getLong();
        long size = header.getLong();
        long writable = header.getLong();
        boolean isHeap = arena >= header.capacity()
                && arena <= 64
                && previous % HEAP_ALIGNMENT == 0
                && size > 0
                && size <= writable
                && writable <= HEAP_ALIGNMENT;
        return isHeap ? size : 0;
    }

    /** The totals of {@code malloc_info} come last, so they replace those of single heaps. */
    static Optional<Usage> parse(String info) {
        Map<String, Long> totals = new HashMap<>();
        TOTAL.matcher(info).results().forEach(total -> totals.put(total.group(1), Long.parseLong(total.group(2))));
        long free = totals.getOrDefault("fast", 0L) + totals.getOrDefault("rest", 0L);
        return Optional.ofNullable(totals.get("current"))
                .map(heaps -> new Usage(heaps - free, totals.getOrDefault("mmap", 0L), free));
    }

    private static Usage call(MethodHandle mallinfo) {
        try (Arena arena = Arena.ofConfined()) {
            long[] fields = ((MemorySegment) mallinfo.invokeExact((SegmentAllocator) arena)).toArray(JAVA_LONG);
            // These are the fields uordblks, hblkhd and fordblks.
            return new Usage(fields[7], fields[4], fields[8]);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    private static Optional<MethodHandle> find(String name, FunctionDescriptor signature) {
        Linker linker = Linker.nativeLinker();
        return linker.defaultLookup()
                .find(name)
                .filter(_ -> MAY_CALL)
                .map(function -> linker.downcallHandle(function, signature));
    }
}
