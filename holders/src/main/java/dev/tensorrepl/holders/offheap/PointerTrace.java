package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.AddressRange;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Measures native objects as a leak checker does: from each owner's handles, it follows every word that points to a block
 * which glibc's {@code malloc} has handed out. All owners advance together, so a block goes to the nearest one.
 *
 * <p>The result is an estimate. A stale word may look like a pointer, and memory from another allocator is not seen.
 */
final class PointerTrace {

    private static final int MAX_BLOCKS = 300_000;

    /** Through a library's globals, pointers lead to their pools, and after those to all of the library's state. */
    private static final int MAX_SHARED_BLOCKS = 3_000;

    /** A block is read in pieces of this size, and only for as long as they have pointers. The rest is data. */
    private static final int PIECE = 1024;

    /** Smaller shared blocks are the library's own state, which no owner answers for. */
    private static final long SMALLEST_POOL = Bytes.MIB;

    /** A zlib stream leads to its state, and that to buffers, in which what looks like a pointer is stale. */
    private static final int ZLIB_DEPTH = 2;

    private static final int HEADER = 16;
    private static final long PREVIOUS_IN_USE = 1;
    private static final long MAPPED = 2;
    private static final long IN_THREADS_HEAP = 4;
    private static final long THREADS_HEAP_SIZE = 64 * Bytes.MIB;

    /** How far into a block a pointer may lead and still be recognised. */
    private static final int MAX_OFFSET = 80;

    /** A block that has been reached. It is shared if a library's global variable leads to it. */
    private static final class Visit {
        final NativeBlock owner;
        final AddressRange block;
        final @Nullable Visit from;
        final int depth;
        boolean shared;

        Visit(NativeBlock owner, AddressRange block, @Nullable Visit from) {
            this.owner = owner;
            this.block = block;
            this.from = from;
            this.depth = from == null ? 0 : from.depth + 1;
        }
    }

    private final AddressSpace memory;
    private final Map<Long, Visit> seen = new LinkedHashMap<>();
    private final Deque<Visit> queue = new ArrayDeque<>();
    private long @Nullable [] globals;

    private PointerTrace(AddressSpace memory) {
        this.memory = memory;
    }

    /** Adds to each owner's ranges the blocks that its handles lead to. */
    static void run(Map<NativeBlock, List<Long>> handles, AddressSpace memory, Runnable checkInterrupt) {
        PointerTrace trace = new PointerTrace(memory);
        handles.forEach((owner, pointers) ->
                pointers.forEach(pointer -> owner.isMeasured |= trace.follow(owner, null, pointer)));
        int sharedLeft = MAX_SHARED_BLOCKS;
        while (!trace.queue.isEmpty() && trace.seen.size() < MAX_BLOCKS) {
            checkInterrupt.run();
            Visit visit = trace.queue.remove();
            visit.shared |= (visit.from != null && visit.from.shared) || trace.isGlobal(visit);
            boolean isData = visit.depth == ZLIB_DEPTH && visit.owner.library().equals(OwnerClass.ZIP);
            if (!isData && (!visit.shared || sharedLeft-- > 0)) {
                trace.scan(visit);
            }
        }
        for (Visit visit : trace.seen.values()) {
            visit.shared |= visit.from != null && visit.from.shared;
            if (!visit.shared || visit.block.size() >= SMALLEST_POOL) {
                visit.owner.ranges.add(visit.block);
                visit.owner.sharedBytes += visit.shared ? visit.block.size() : 0;
            }
        }
    }

    /** Whether a library's global variable points to a block. They are read only once a trace goes deep. */
    private boolean isGlobal(Visit visit) {
        if (globals == null && visit.depth > 2) {
            globals = memory.globalPointers();
        }
        return globals != null && visit.depth > 0 && Arrays.binarySearch(globals, visit.block.address() + HEADER) >= 0;
    }

    private void scan(Visit visit) {
        long end = visit.block.address() + visit.block.size();
        int barren = 0;
        for (long piece = visit.block.address() + HEADER; piece < end && barren < 4; piece += PIECE) {
            barren++;
            // The last word of a block in a heap lies in the next block's header.
            for (long at = piece; at < Math.min(piece + PIECE, end + Long.BYTES); at += Long.BYTES) {
                barren = follow(visit.owner, visit, memory.word(at)) ? 0 : barren;
            }
        }
    }

    /** Returns whether a word points to a block. */
    private boolean follow(NativeBlock owner, @Nullable Visit from, long pointer) {
        AddressSpace.Mapping mapping = memory.mappingOf(pointer);
        AddressRange block = mapping == null ? null : blockAround(pointer, mapping);
        if (block == null) {
            return false;
        }
        Visit known = seen.get(block.address());
        if (known == null) {
            Visit visit = new Visit(owner, block, from);
            seen.put(block.address(), visit);
            queue.add(visit);
        } else if (from != null && known.depth > 0 && known.depth <= from.depth + 1) {
            known.shared |= from.shared;
        }
        return true;
    }

    /**
     * A pointer may lead a little way into its block, past a library's own header or to an aligned part. Stale words often
     * lead further in, so such a pointer counts only where it finds a trailer that points back to the block's start.
     */
    private @Nullable AddressRange blockAround(long pointer, AddressSpace.Mapping mapping) {
        AddressRange block = blockNear(pointer, mapping);
        if (block == null) {
            long back = memory.word(pointer);
            block = back < pointer && back > mapping.start() && back % Long.BYTES == 0
                    ? blockNear(back, mapping)
                    : null;
        }
        boolean inside = block != null && pointer < block.address() + block.size();
        // Through the JVM's own objects, such as a thread's JNI state, all of its memory would be reached.
        return block != null && inside && !memory.isInJvm(memory.word(block.address() + HEADER)) ? block : null;
    }

    private @Nullable AddressRange blockNear(long pointer, AddressSpace.Mapping mapping) {
        for (long start = pointer & -HEADER; start > Math.max(mapping.start(), pointer - MAX_OFFSET); start -= HEADER) {
            AddressRange block = blockAt(start, mapping);
            if (block != null) {
                return block;
            }
        }
        return null;
    }

    /** The block in use that {@code malloc} returned this pointer for, with its header, if the headers around it agree. */
    private @Nullable AddressRange blockAt(long pointer, AddressSpace.Mapping mapping) {
        long start = pointer - HEADER;
        long flags = memory.word(start + Long.BYTES) & 7;
        long size = memory.word(start + Long.BYTES) - flags;
        if (size < 2 * HEADER || size % HEADER != 0 || size > mapping.end() - start) {
            return null;
        }
        long before = memory.word(start);
        if ((flags & MAPPED) != 0) {
            boolean whole = before >= 0
                    && before < AddressSpace.PAGE
                    && (start - before) % AddressSpace.PAGE == 0
                    && (before + size) % AddressSpace.PAGE == 0;
            return flags == MAPPED && whole ? new AddressRange(start, size) : null;
        }
        // A thread's heap starts at a multiple of its largest size, and has its present size in its third word.
        long heap = start & -THREADS_HEAP_SIZE;
        long heapSize = mapping.isMainHeap() ? mapping.end() - heap : memory.word(heap + 2 * Long.BYTES);
        long next = memory.word(start + size + Long.BYTES);
        boolean inHeap = mapping.isMainHeap()
                ? (flags & IN_THREADS_HEAP) == 0
                : (flags & IN_THREADS_HEAP) != 0 && heapSize <= THREADS_HEAP_SIZE && heapSize % AddressSpace.PAGE == 0;
        boolean inUse = (next & (PREVIOUS_IN_USE | MAPPED | 8)) == PREVIOUS_IN_USE
                && next >= HEADER
                && (next & -HEADER) <= heap + heapSize - start - size;
        boolean chained = (flags & PREVIOUS_IN_USE) != 0
                || (before > 0
                        && before % HEADER == 0
                        && before <= start - mapping.start()
                        && (memory.word(start - before + Long.BYTES) & -HEADER) == before);
        return inHeap && inUse && chained ? new AddressRange(start, size) : null;
    }
}
