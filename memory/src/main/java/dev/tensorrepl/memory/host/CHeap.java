package dev.tensorrepl.memory.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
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

/**
 * The memory of {@code malloc}, from which the JVM, direct buffers, arenas and native libraries take theirs. It is
 * glibc's, or a jemalloc that was preloaded.
 */
@SuppressWarnings("restricted")
public final class CHeap {
    /** Each heap but the first starts at a multiple of this, which is also its largest size. */
    private static final long HEAP_ALIGNMENT = 64 * Bytes.MIB;

    /** How many pages of a mapping may be something else before the search for malloc's blocks in it ends. */
    private static final int MAX_OTHER_PAGES = 1024;

    /** The flag in the size of a block that is mapped by itself. */
    private static final long IS_MMAPPED = 2;

    private static final Pattern FREE_BLOCKS =
            Pattern.compile("<(?:size|unsorted) [^>]*total=\"(\\d+)\" count=\"(\\d+)\"");
    private static final Pattern MAPPING =
            Pattern.compile("(?m)^(\\p{XDigit}+)-(\\p{XDigit}+) rw-p \\S+ \\S+ 0 *(\\[heap])?$");
    private static final Pattern TOTAL =
            Pattern.compile("<\\w+ type=\"(fast|rest|mmap|current)\"[^>]* size=\"(\\d+)\"");

    /** Without native access, a call would make the JVM print a warning. */
    private static final boolean MAY_CALL = CHeap.class.getModule().isNativeAccessEnabled();

    private static final Optional<MethodHandle> MALLINFO = find(
            "mallinfo2", FunctionDescriptor.of(MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, JAVA_LONG))));

    /** A JVM takes megabytes, so where glibc has handed out next to nothing, another malloc has replaced it. */
    private static final boolean REPLACED =
            glibcUsage().filter(usage -> usage.inUse() < Bytes.MIB).isPresent()
                    || String.valueOf(System.getenv("LD_PRELOAD")).contains("jemalloc");

    private static final Optional<Jemalloc> JEMALLOC = REPLACED ? Jemalloc.find() : Optional.empty();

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

        Usage plus(Usage other) {
            return new Usage(inHeaps + other.inHeaps, mapped + other.mapped, free + other.free);
        }
    }

    /**
     * Estimates of what counts toward RSS. Under jemalloc they are upper bounds.
     *
     * @param returnable the whole free pages, which a trim gives back
     * @param trapped the other free bytes
     */
    public record Resident(long inUse, long returnable, long trapped) {
        Resident plus(Resident other) {
            return new Resident(inUse + other.inUse, returnable + other.returnable, trapped + other.trapped);
        }
    }

    /** The bytes of the free blocks that lie between blocks in use, and the part of them that fills no page. */
    record FreeSpace(long bytes, long inSharedPages) {}

    private CHeap() {}

    /** Returns empty for any other malloc. */
    public static Optional<Usage> usage() {
        // Code that looks malloc up in libc itself, as the linker's default lookup does, still gets glibc's.
        return glibcUsage()
                .flatMap(glibc -> REPLACED ? JEMALLOC.map(other -> glibc.plus(other.usage())) : Optional.of(glibc));
    }

    /** Returns 0 for any other malloc. */
    public static long inUse() {
        return usage().map(Usage::inUse).orElse(0L);
    }

    /** Returns the free pages to the system. */
    public static void trim() {
        JEMALLOC.ifPresent(Jemalloc::purge);
        Jvm.command("systemTrimNativeHeap");
    }

    /** Measures what {@link #usage} counts, so call it only where that is present. */
    public static Resident resident(ResidentPages pages) throws IOException {
        Resident glibc = glibcResident(glibcUsage().orElseThrow(), pages);
        return JEMALLOC.map(other -> glibc.plus(other.resident())).orElse(glibc);
    }

    private static Resident glibcResident(Usage usage, ResidentPages pages) throws IOException {
        long heaps = 0;
        long untouched = 0;
        try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "r");
                InputStream maps = new FileInputStream("/proc/self/maps")) {
            for (MatchResult mapping : MAPPING.matcher(new String(maps.readAllBytes(), ISO_8859_1))
                    .results()
                    .toList()) {
                long start = Long.parseUnsignedLong(mapping.group(1), 16);
                long end = Long.parseUnsignedLong(mapping.group(2), 16);
                long inHeaps = mapping.group(3) != null
                        ? pages.bytesIn(start, end - start)
                        : residentInHeaps(memory, pages, start, end);
                heaps += inHeaps;
                // The search costs milliseconds, which the few blocks of the JVM itself are not worth.
                if (inHeaps == 0 && usage.mapped() >= 32 * Bytes.MIB) {
                    untouched += untouchedInMapped(memory, pages, start, end);
                }
            }
        }
        long free = Math.clamp(heaps - usage.inHeaps(), 0, usage.free());
        FreeSpace blocks = freeSpace(Jvm.command("systemNativeHeapInfo").orElse(""), RawMemory.pageSize());
        // A trim leaves the free end of each thread's heap, which is not among these blocks.
        long returnable = Math.max(0, Math.min(free, blocks.bytes) - blocks.inSharedPages);
        return new Resident(
                Math.min(heaps, usage.inHeaps()) + Math.max(0, usage.mapped() - untouched),
                returnable,
                free - returnable);
    }

    /** Reads what glibc's {@code malloc_info} says in any process. It knows nothing of what is resident, so these are upper bounds. */
    public static Optional<Resident> describedBy(String info) {
        FreeSpace blocks = freeSpace(info, RawMemory.pageSize());
        long returnable = blocks.bytes - blocks.inSharedPages;
        return parse(info)
                .filter(usage -> usage.inUse() >= Bytes.MIB)
                .map(usage -> new Resident(usage.inUse(), returnable, Math.max(0, usage.free() - returnable)));
    }

    /** On average, the two ends of a free block share one page's worth of it with its neighbours. */
    static FreeSpace freeSpace(String info, long pageSize) {
        long bytes = 0;
        long shared = 0;
        for (MatchResult bin : FREE_BLOCKS.matcher(info).results().toList()) {
            long total = Long.parseLong(bin.group(1));
            bytes += total;
            shared += Math.min(total, Long.parseLong(bin.group(2)) * pageSize);
        }
        return new FreeSpace(bytes, shared);
    }

    private static Optional<Usage> glibcUsage() {
        return MAY_CALL
                ? MALLINFO.map(CHeap::call)
                : Jvm.command("systemNativeHeapInfo").flatMap(CHeap::parse);
    }

    private static long residentInHeaps(RandomAccessFile memory, ResidentPages pages, long start, long end) {
        long bytes = 0;
        for (long heap = Bytes.roundUp(start, HEAP_ALIGNMENT); heap < end; heap += HEAP_ALIGNMENT) {
            bytes += pages.bytesIn(heap, 1) == 0 ? 0 : pages.bytesIn(heap, heapSize(memory, heap));
        }
        return bytes;
    }

    /** The bytes that are not resident in the blocks that are mapped one by one, each of which starts with 0 and its size. */
    private static long untouchedInMapped(RandomAccessFile memory, ResidentPages pages, long start, long end) {
        long page = RawMemory.pageSize();
        long bytes = 0;
        long at = start;
        for (int others = 0; at < end && others < MAX_OTHER_PAGES; ) {
            long[] header = pages.bytesIn(at, 1) == 0 ? new long[2] : read(memory, at, 2);
            long size = header[1] - IS_MMAPPED;
            if (header[0] == 0 && size > 0 && size % page == 0 && size <= end - at) {
                bytes += size - pages.bytesIn(at, size);
                at += size;
            } else {
                others++;
                at += page;
            }
        }
        return bytes;
    }

    /** Returns zeros if the address has been unmapped meanwhile. */
    private static long[] read(RandomAccessFile memory, long address, int count) {
        ByteBuffer bytes = ByteBuffer.allocate(count * Long.BYTES).order(ByteOrder.nativeOrder());
        long[] words = new long[count];
        try {
            memory.seek(address);
            memory.readFully(bytes.array());
        } catch (IOException unmapped) {
            return words;
        }
        bytes.asLongBuffer().get(words);
        return words;
    }

    /**
     * Returns 0 unless the address has a heap's header, which holds its arena, the previous heap and two sizes. The arena
     * follows such a header.
     */
    private static long heapSize(RandomAccessFile memory, long address) {
        long[] header = read(memory, address, 4);
        long arena = header[0] % HEAP_ALIGNMENT;
        long previous = header[1];
        long size = header[2];
        long writable = header[3];
        boolean isHeap = arena >= 4 * Long.BYTES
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
