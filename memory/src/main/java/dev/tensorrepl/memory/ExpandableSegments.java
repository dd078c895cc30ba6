package dev.tensorrepl.memory;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.policy.Pool;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Segments that expand: one huge range of addresses for each bin, in which only some pages have memory. No device here
 * can map pages, so these serve replays alone, and a {@link Capture} leaves them out.
 */
final class ExpandableSegments {
    static final int SPAN_BITS = 44;

    private static final long SPAN = 1L << SPAN_BITS;

    /** A segment and its unmapped blocks. */
    private record Range(Segment segment, long pageSize, NavigableSet<Block> gaps) {}

    private final Cache cache;
    private final MemorySource source;
    private final Counters counters;
    private final Map<Integer, Range> ranges = new HashMap<>();

    ExpandableSegments(Cache cache, MemorySource source, Counters counters) {
        this.cache = cache;
        this.source = source;
        this.counters = counters;
    }

    /** The lowest gap, or free block before one, from which a block could be made by mapping pages. */
    @Nullable
    Block candidate(long size) {
        Range range = ranges.get(cache.free.binOf(size));
        for (Block gap : range == null ? Set.<Block>of() : range.gaps) {
            Block start = gap.previous != null && gap.previous.isFree() ? gap.previous : gap;
            Block last = start;
            while (last.address + last.size - start.address < size
                    && last.next != null
                    && (last.next.unmapped || last.next.isFree())) {
                last = last.next;
            }
            if (last.address + last.size - start.address >= size) {
                return start;
            }
        }
        return null;
    }

    /** Maps pages for a block of this size, within {@code room}, and returns the free block that they are part of. */
    @Nullable
    Block grow(long size, long room) {
        Range range = rangeFor(size, () -> source.acquire(SPAN));
        Block block = candidate(size);
        for (long left = room; block != null && (block.unmapped || block.size < size); ) {
            Block gap = block.unmapped ? block : requireNonNull(block.next);
            long bytes = Math.min(gap.size, Bytes.roundUp(block.address + size - gap.address, range.pageSize));
            left -= bytes;
            block = left < 0 ? null : map(range, gap, bytes);
        }
        return block;
    }

    /** Maps certain pages in the bin of a block size. Returns false unless they are in a gap. */
    boolean mapAt(long address, long bytes, long blockSize) {
        Range range = rangeFor(blockSize, () -> address);
        Block gap = range.gaps.floor(new Block(range.segment, address, 0));
        if (gap == null || address + bytes > gap.address + gap.size) {
            return false;
        }
        map(range, gap.address == address ? gap : gap.splitAfter(address - gap.address), bytes);
        return true;
    }

    /** Returns the block at an address, or null if that lies in a gap. */
    @Nullable
    Block blockAt(long address) {
        return ranges.values().stream()
                .map(range -> range.segment.first)
                .filter(first -> first.address <= address)
                .map(first -> first.around(address))
                .filter(block -> !block.unmapped)
                .findFirst()
                .orElse(null);
    }

    /** Gives back every page that is wholly free. */
    void unmapFree() {
        for (Range range : List.copyOf(ranges.values())) {
            long base = range.segment.first.address;
            for (Block block : freeBlocks(range)) {
                long from = base + Bytes.roundUp(block.address - base, range.pageSize);
                long bytes = (block.address + block.size - from) / range.pageSize * range.pageSize;
                if (bytes > 0) {
                    unmap(block, from, bytes);
                }
            }
        }
    }

    /** Unmaps a part of a free block. */
    void unmap(Block block, long address, long bytes) {
        Range range = requireNonNull(ranges.get(block.segment.bin));
        Block gap = cache.cut(block, address);
        cache.free.remove(gap);
        if (gap.size > bytes) {
            cache.free.add(gap.splitAfter(bytes));
        }
        gap.unmapped = true;
        if (gap.next != null && gap.next.unmapped) {
            range.gaps.remove(gap.next);
            gap.absorb(gap.next);
        }
        if (gap.previous != null && gap.previous.unmapped) {
            gap.previous.absorb(gap);
        } else {
            range.gaps.add(gap);
        }
        counters.add(Stat.RESERVED_BYTES, range.segment.pool, -bytes);
        if (range.segment.first.isWholeSegment()) {
            ranges.remove(range.segment.bin);
        }
    }

    private static List<Block> freeBlocks(Range range) {
        List<Block> free = new ArrayList<>();
        for (Block block = range.segment.first; block != null; block = block.next) {
            if (block.isFree()) {
                free.add(block);
            }
        }
        return free;
    }

    private Block map(Range range, Block gap, long bytes) {
        range.gaps.remove(gap);
        if (gap.size > bytes) {
            range.gaps.add(gap.splitAfter(bytes));
        }
        gap.unmapped = false;
        counters.add(Stat.RESERVED_BYTES, range.segment.pool, bytes);
        return cache.merge(gap);
    }

    private Range rangeFor(long blockSize, LongSupplier base) {
        return ranges.computeIfAbsent(cache.free.binOf(blockSize), bin -> {
            Segment segment = new Segment(bin, Pool.of(blockSize), SPAN);
            segment.first.address = base.getAsLong();
            segment.first.unmapped = true;
            NavigableSet<Block> gaps = new TreeSet<>(comparingLong(gap -> gap.address));
            gaps.add(segment.first);
            return new Range(segment, cache.policy().segmentSize(blockSize), gaps);
        });
    }
}
