package dev.tensorrepl.memory;

import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.Pool;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.SequencedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The index of free blocks: by size for best fit, and wholly free segments by age for release. */
final class FreeBlocks {
    private final Policy policy;
    private final List<TreeSet<Block>> bins = new ArrayList<>();
    private final SequencedSet<Block> idle = new LinkedHashSet<>();
    private final Block probe = new Segment(0, Pool.SMALL, 0).first;
    private long idleBytes;
    private long clock;

    /** The number of the stream that asks. A block is reused only on the stream that its segment was made for. */
    private int stream;

    FreeBlocks(Policy policy) {
        this.policy = policy;
        setStream(0);
        probe.rank = Long.MIN_VALUE;
    }

    void setStream(int number) {
        stream = number;
        while (bins.size() < (number + 1) * Policy.BINS) {
            bins.add(new TreeSet<>(
                    (a, b) -> a.size != b.size ? Long.compare(a.size, b.size) : Long.compare(a.rank, b.rank)));
        }
    }

    int binOf(long size) {
        return stream * Policy.BINS + policy.bin(size);
    }

    void add(Block block) {
        int bin = block.segment.bin;
        block.rank = policy.lastFreedFirst(bin % Policy.BINS)
                ? --clock
                : policy.olderSegmentsFirst()
                        ? (block.segment.number << ExpandableSegments.SPAN_BITS)
                                + block.address
                                - block.segment.first.address
                        : block.address;
        bins.get(bin).add(block);
        if (block.isWholeSegment()) {
            idle.add(block);
            idleBytes += block.size;
        }
    }

    void remove(Block block) {
        bins.get(block.segment.bin).remove(block);
        if (block.isWholeSegment()) {
            idle.remove(block);
            idleBytes -= block.size;
        }
    }

    @Nullable
    Block bestFit(long size) {
        NavigableSet<Block> bin = candidates(size);
        Block best = bin.ceiling(probe);
        if (best != null && policy.expands()) {
            // A segment that can grow is kept for a request that needs it to.
            for (Block next = bin.higher(best); next != null && reach(next) < reach(best); next = bin.higher(best)) {
                best = next;
            }
        }
        return best != null && policy.fits(best.size, size) ? best : null;
    }

    /** A wholly free segment that the policy would resize to this size. Shrinking is the cheaper way. */
    @Nullable
    Block resizable(long size) {
        NavigableSet<Block> bin = candidates(size);
        Block larger = bin.ceiling(probe);
        if (canResize(larger, size)) {
            return larger;
        }
        Block smaller = bin.lower(probe);
        return canResize(smaller, size) ? smaller : null;
    }

    /** The bytes in wholly free segments, which are all that can be released. */
    long idleBytes() {
        return idleBytes;
    }

    Block longestIdle() {
        return idle.getFirst();
    }

    private boolean canResize(@Nullable Block block, long size) {
        return block != null && block.isWholeSegment() && policy.resizes(block.size, size);
    }

    private static long reach(Block block) {
        return block.size + (block.next != null && block.next.unmapped ? block.next.size : 0);
    }

    private NavigableSet<Block> candidates(long size) {
        probe.size = size;
        return bins.get(binOf(size));
    }
}
