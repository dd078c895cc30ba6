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

    FreeBlocks(Policy policy) {
        this.policy = policy;
        for (int bin = 0; bin < Policy.BINS; bin++) {
            bins.add(new TreeSet<>(
                    (a, b) -> a.size != b.size ? Long.compare(a.size, b.size) : Long.compare(a.rank, b.rank)));
        }
        probe.rank = Long.MIN_VALUE;
    }

    void add(Block block) {
        int bin = block.segment.bin;
        block.rank = policy.lastFreedFirst(bin) ? --clock : block.address;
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
        Block best = binOf(size).ceiling(probe);
        return best != null && policy.fits(best.size, size) ? best : null;
    }

    /** A wholly free segment that the policy would resize to this size. Shrinking is the cheaper way. */
    @Nullable
    Block resizable(long size) {
        NavigableSet<Block> bin = binOf(size);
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

    private NavigableSet<Block> binOf(long size) {
        probe.size = size;
        return bins.get(policy.bin(size));
    }
}
