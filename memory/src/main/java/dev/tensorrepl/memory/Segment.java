package dev.tensorrepl.memory;

import dev.tensorrepl.memory.policy.Pool;
import org.jspecify.annotations.Nullable;

/** One piece of memory from the source, divided into a chain of blocks. */
final class Segment {
    /** Each stream has bins of its own, after those of the stream before. */
    final int bin;

    final Pool pool;

    /** The block at the lowest address. Merging keeps the lower block, so this one lasts as long as the segment. */
    final Block first;

    long size;

    /** How many of its blocks are not free. */
    int activeBlocks;

    boolean released;

    /** A segment that was acquired later has a higher number. */
    long number;

    @Nullable
    Segment older;

    @Nullable
    Segment newer;

    Segment(int bin, Pool pool, long size) {
        this.bin = bin;
        this.pool = pool;
        this.size = size;
        this.first = new Block(this, MemorySource.REFUSED, size);
    }
}
