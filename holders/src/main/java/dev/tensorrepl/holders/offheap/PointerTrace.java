package dev.tensorrepl.holders.offheap;

import java.util.Map;
import java.util.ArrayDeque;
import dev.tensorrepl.holders.heap.AddressRange;
import java.util.HashSet;
import java.util.Set;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import dev.tensorrepl.common.Bytes;
/**
 * Measures native objects as a leak checker does: from each owner's handles, it follows every word that points to a block
 * which glibc's {@code malloc} has handed out. All owners advance together, so a block goes to the nearest one.
 *
 * <p>The result is an estimate. A stale word may look like a pointer, and memory from another allocator is not seen.
 */
final class PointerTrace {

    private static final int MAX_BLOCKS = 500_000;

    /** A block is read in pieces of this size, and only for as long as they have pointers. The rest is data. */
    private static final int PIECE = 1024;

    private static final int HEADER = 16;
    private static final long PREVIOUS_IN_USE = 1;
    private static final long MAPPED = 2;
    private static final long IN_THREADS_HEAP = 4;
    private static final long THREADS_HEAP_SIZE = 64 * Bytes.MIB;

    /** A library that aligns by hand points at most this far into its block. */
    private static final int MAX_ALIGNMENT = 256;

    private record Visit(NativeBlock owner, AddressRange block) {}

    private final AddressSpace memory;
    private final Set<Long> seen = new HashSet<>();
    private final Deque<Visit> queue = new ArrayDeque<>();

    private PointerTrace(AddressSpace memory) {
        this.memory = memory;
    }

    /** Adds to each owner's ranges the blocks that its handles lead to. */
    static void run(Map<NativeBlock, List<Long>> handles, AddressSpace memory, Runnable checkInterrupt) {
        PointerTrace trace = new PointerTrace(memory);
        handles.forEach((owner, pointers) -> pointers.forEach(pointer -> owner.isMeasured |= trace.follow(owner, pointer)));
        while (!trace.queue.isEmpty() && trace.seen.size() < MAX_BLOCKS) {
            checkInterrupt.run();
            trace.scan(trace.queue.remove());
        }
    }

    private void scan(Visit visit) {
        long end = visit.block.address() + visit.block.size();
        int barren = 0;
        for (long piece = visit.block.address() + HEADER; piece < end && barren < 4; piece += PIECE) {
            barren++;
            // The last word of a block in a heap lies in the next block's header.
            for (long at = piece; at < Math.min(piece + PIECE, end + Long.BYTES); at += Long.BYTES) {
                barren = follow(visit.owner, memory.word(at)) ? 0 : barren;
            }
        }
    }

    /** Returns whether a word points to a block. */
    private boolean follow(NativeBlock owner, long pointer) {
        AddressSpace.Mapping mapping = memory.mappingOf(pointer);
        if (mapping == null) {
            return false;
        }
        AddressRange block = blockAt(pointer, mapping);
        if (block == null) {
            long stored = memory.word(pointer - Long.BYTES);
            boolean aligned = stored < pointer && stored >= pointer - MAX_ALIGNMENT;
            block = blockAt(aligned ? stored : (pointer & -AddressSpace.PAGE) + HEADER, mapping);
            block = block == null || aligned || block.address() % AddressSpace.PAGE == 0 && block.size() % AddressSpace.PAGE == 0 ? block : null;
        }
        if (block != null && seen.add(block.address())) {
            owner.ranges.add(block);
            queue.add(new Visit(owner, block));
        }
        return block != null;
    }

    /** The block in use that {@code malloc} returned this pointer for, with its header, if the headers around it agree. */
    private @Nullable AddressRange blockAt(long pointer, AddressSpace.Mapping mapping) {
        long start = pointer - HEADER;
        if (pointer % HEADER != 0 || start < mapping.start()) {
            return null;
        }
        long before = memory.word(start);
        long flags = memory.word(start + Long.BYTES) & 7;
        long size = memory.word(start + Long.BYTES) - flags;
        if (size < 2 * HEADER || size % HEADER != 0 || size > mapping.end() - start) {
            return null;
        } else if ((flags & MAPPED) != 0) {
            boolean whole = before >= 0 && before < AddressSpace.PAGE && (start - before) % AddressSpace.PAGE == 0 && (before + size) % AddressSpace.PAGE == 0;
            return flags == MAPPED && whole ? new AddressRange(start, size) : null;
        }
        // A thread's heap starts at a multiple of its largest size, and has its present size in its third word.
        long heap = start & -THREADS_HEAP_SIZE;
        long heapSize = mapping.isMainHeap() ? mapping.end() - heap : memory.word(heap + 2 * Long.BYTES);
        long next = memory.word(start + size + Long.BYTES);
        boolean inHeap = mapping.isMainHeap()
                ? (flags & IN_THREADS_HEAP) == 0
                : (flags & IN_THREADS_HEAP) != 0 && heapSize <= THREADS_HEAP_SIZE && heapSize % AddressSpace.PAGE == 0;
        boolean inUse = (next & (PREVIOUS_IN_USE | MAPPED | 8)) == PREVIOUS_IN_USE && next >= HEADER && (next & -HEADER) <= heap + heapSize - start - size;
        boolean chained = (flags & PREVIOUS_IN_USE) != 0 || (before > 0 && before % HEADER == 0 && before <= start - mapping.start() && (memory.word(start - before + Long.BYTES) & -HEADER) == before);
        return inHeap && inUse && chained ? new AddressRange(start, size) : null;
    }
}
