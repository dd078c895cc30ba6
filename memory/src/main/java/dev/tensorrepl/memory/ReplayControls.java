package dev.tensorrepl.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.policy.Pool;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Puts an allocator into a state that was recorded elsewhere, and asks what it would do next. For one thread. */
public final class ReplayControls {
    private final Allocator allocator;
    private final Cache cache;

    public ReplayControls(Allocator allocator) {
        this.allocator = allocator;
        this.cache = allocator.cache;
    }

    /** Sets the stream of what follows. They are numbered from 0. */
    public void setStream(int number) {
        cache.free.setStream(number);
    }

    /** The address that a request would get, or none if that takes a new segment. */
    public OptionalLong predict(long bytes) {
        long size = cache.policy().blockSize(bytes);
        Block block = cache.bestFit(size);
        block = block == null && cache.policy().expands() ? cache.pages.candidate(size) : block;
        return block == null ? OptionalLong.empty() : OptionalLong.of(block.address);
    }

    /** Adds a segment, or pages of one that expands. Returns false if those cannot be there. */
    public boolean adopt(long address, long bytes, Pool pool) {
        long blockSize = pool == Pool.SMALL ? 1 : 2 * Bytes.MIB;
        if (cache.policy().expands()) {
            return cache.pages.mapAt(address, bytes, blockSize);
        }
        cache.add(new Segment(cache.free.binOf(blockSize), pool, bytes), address);
        return true;
    }

    /** A buffer at an address, with a block of at least some size. Null unless that is free. */
    public @Nullable Buffer allocateAt(long address, long bytes, long size) {
        Block best = cache.bestFit(size);
        Block free = best != null && best.address == address ? best : freeAround(address, size);
        if (free == null) {
            return null;
        }
        Block block = cache.cut(free, address);
        Buffer buffer = new Buffer(allocator, block, bytes, 1);
        cache.take(block, size, buffer, null);
        return buffer;
    }

    /** Gives a segment back, or pages of one that expands. Returns false unless it is free. */
    public boolean release(long address, long bytes) {
        Block block = freeAround(address, bytes);
        if (block != null && cache.policy().expands()) {
            cache.pages.unmap(block, address, bytes);
        } else if (block != null && block.isWholeSegment()) {
            cache.release(block);
        } else {
            return false;
        }
        return true;
    }

    private @Nullable Block freeAround(long address, long size) {
        Block block = cache.policy().expands() ? cache.pages.blockAt(address) : cache.blockAt(address);
        return block != null && block.isFree() && address + size <= block.address + block.size ? block : null;
    }
}
