package dev.tensorrepl.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Leases.Lease;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.memory.context.ThreadScope;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.Pool;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The segments of one device and their blocks: fitting, splitting, merging and releasing. Not thread-safe.
 *
 * <p>A stack overflow or a full Java heap can strike in any call. So the chains of segments and blocks are changed only
 * by runs of plain assignments, and {@link #rebuild} derives everything else from them again.
 */
final class Cache {
    private final MemorySource source;
    private final Counters counters;
    private final Leases leases;
    private final History history;
    private final PeakWatch peak;
    private Policy policy;
    FreeBlocks free;
    final ExpandableSegments pages;
    private FastBins spares = new FastBins();
    private @Nullable Segment newest;

    /** The requested bytes of blocks that only a user lock holds. */
    private long lockedOnlyBytes;

    Cache(MemorySource source, Policy policy, Counters counters, Leases leases, History history, PeakWatch peak) {
        this.peak = peak;
        this.history = history;
        this.source = source;
        this.policy = policy;
        this.counters = counters;
        this.leases = leases;
        this.free = new FreeBlocks(policy);
        this.pages = new ExpandableSegments(this, source, counters);
    }

    Policy policy() {
        return policy;
    }

    /** The cache must be empty. */
    void setPolicy(Policy policy) {
        this.free = new FreeBlocks(policy);
        this.policy = policy;
    }

    long lockedOnlyBytes() {
        return lockedOnlyBytes;
    }

    long idleBytes() {
        settle();
        return free.idleBytes();
    }

    @Nullable
    Block bestFit(long size) {
        Block spare = spares.peek(size);
        if (spare != null) {
            return spare;
        }

        Block block = free.bestFit(size);
        // Merged, the spares may fit better than a block that has to be split.
        if (block == null ? spares.bytes() > 0 : block.size > size && spares.bytes() >= size) {
            settle();
            return free.bestFit(size);
        }
        return block;
    }

    /** Merges and indexes the spares. Until then, they are missing from the index and from the idle bytes. */
    void settle() {
        if (spares.bytes() > 0) {
            spares.drain(this::merge);
        }
    }

    /** Turns a free segment of nearly this size into a free block of exactly this size, within {@code room}. */
    @Nullable
    Block resizeToFit(long size, long room) {
        Block block = free.resizable(size);
        if (block == null || size - block.size > room) {
            return null;
        }
        Segment segment = block.segment;
        long growth = size - block.size;
        free.remove(block);
        long address = source.resize(block.address, block.size, size);
        if (address != MemorySource.REFUSED) {
            long oldAddress = block.address;
            block.address = address;
            block.size = size;
            segment.size = size;
            counters.add(Stat.RESERVED_BYTES, segment.pool, growth);
            history.add(Event.Action.SEGMENT_FREE, oldAddress, size - growth, null);
            history.add(Event.Action.SEGMENT_ALLOC, address, size, null);
        }
        free.add(block);
        return address == MemorySource.REFUSED ? null : block;
    }

    /** Adds a segment for a block of this size, within {@code room}, and returns its one free block. */
    @Nullable
    Block grow(long size, long room) {
        if (policy.expands()) {
            return pages.grow(size, room);
        }
        Segment segment = new Segment(free.binOf(size), Pool.of(size), policy.segmentSize(size));
        long address = segment.size > room ? MemorySource.REFUSED : source.acquire(segment.size);
        return address == MemorySource.REFUSED ? null : add(segment, address);
    }

    /** Returns its one free block. */
    Block add(Segment segment, long address) {
        segment.first.address = address;
        segment.older = newest;
        if (newest != null) {
            newest.newer = segment;
        }
        newest = segment;
        segment.number = counters.acquired++;
        count(segment, 1);
        free.add(segment.first);
        history.add(Event.Action.SEGMENT_ALLOC, address, segment.size, null);
        return segment.first;
    }

    /** The part of a free block from an address on, as a free block of its own. */
    Block cut(Block block, long address) {
        if (address == block.address) {
            return block;
        }
        free.remove(block);
        Block rest = block.splitAfter(address - block.address);
        free.add(block);
        free.add(rest);
        return rest;
    }

    /** Gives the low part of a free block to a buffer. */
    void take(Block block, long size, Buffer buffer, @Nullable Place place) {
        if (block.spare) {
            spares.pop(block);
        } else {
            free.remove(block);
        }
        if (policy.splits(block.size, size)) {
            free.add(block.splitAfter(size));
        }
        Lease lease = new Lease(buffer, block);
        block.requested = buffer.size();
        block.serial = buffer.serial();
        block.thread = ThreadScope.currentOwner();
        block.madeAt = place;
        block.usedAt = place;
        if (!block.role.equals(Role.OTHER)) {
            block.role = Role.OTHER;
        }
        block.lease = lease;
        leases.add(lease);
        count(block, 1);
        countInactiveSplit(block, 1);
        history.add(Event.Action.ALLOC, block.address, block.requested, place);
    }

    void endLease(Lease lease, boolean byCollector) {
        Block block = lease.block;
        block.lease = null;
        leases.remove(lease);
        if (block.userLocked) {
            lockedOnlyBytes += block.requested;
        } else {
            putBack(block, byCollector);
        }
    }

    void setUserLock(Block block, boolean locked, @Nullable Place place) {
        boolean wasLocked = block.userLocked;
        block.lockedAt = locked ? place : null;
        block.userLocked = locked;
        if (wasLocked && block.isFree()) {
            lockedOnlyBytes -= block.requested;
            putBack(block, false);
        }
    }

    /** Releases wholly free segments, longest idle first, until at most {@code keep} bytes of them are left. */
    void trim(long keep) {
        // A small spare may be all that keeps a segment from being free.
        if (free.idleBytes() + spares.bytes() > keep || keep < Bytes.GIB) {
            settle();
        }
        while (free.idleBytes() > keep) {
            release(free.longestIdle());
        }
        if (keep == 0 && policy.expands()) {
            pages.unmapFree();
        }
    }

    /** Gives a wholly free segment, whose only block this is, back to the source. */
    void release(Block block) {
        free.remove(block);
        source.release(block.address, block.size);
        block.segment.released = true;
        unlink(block.segment);
        counters.released++;
        count(block.segment, -1);
        history.add(Event.Action.SEGMENT_FREE, block.address, block.size, null);
    }

    /** Returns the block that contains an address. */
    @Nullable
    Block blockAt(long address) {
        for (Segment segment = newest; segment != null; segment = segment.older) {
            if (address >= segment.first.address && address < segment.first.address + segment.size) {
                return segment.first.around(address);
            }
        }
        return null;
    }

    /** Returns the segments, oldest first. */
    List<Segment> segments() {
        List<Segment> segments = new ArrayList<>();
        for (Segment segment = newest; segment != null; segment = segment.older) {
            segments.add(segment);
        }
        return segments.reversed();
    }

    /** Derives the index, the leases and the counters from the chains, after an operation was cut short. */
    void rebuild() {
        free = new FreeBlocks(policy);
        spares = new FastBins();
        leases.clear();
        counters.startRecount();
        lockedOnlyBytes = 0;
        for (Segment segment : segments()) {
            if (segment.released) {
                unlink(segment);
                continue;
            }
            count(segment, 1);
            segment.activeBlocks = 0;
            for (Block block = segment.first; block != null; block = block.next) {
                relist(block);
            }
        }
    }

    private void relist(Block block) {
        block.spare = false;
        block.nextSpare = null;
        if (block.isFree()) {
            while (block.next != null && block.next.isFree()) {
                block.absorb(block.next);
            }
            free.add(block);
            if (!block.isWholeSegment()) {
                counters.add(Stat.INACTIVE_SPLIT, block.segment.pool, 1);
                counters.add(Stat.INACTIVE_SPLIT_BYTES, block.segment.pool, block.size);
            }
            return;
        }
        count(block, 1);
        if (block.lease != null) {
            leases.add(block.lease);
        } else {
            lockedOnlyBytes += block.requested;
        }
    }

    private void putBack(Block freed, boolean byCollector) {
        history.foundDead |= byCollector;
        peak.freed(freed, byCollector);
        countInactiveSplit(freed, -1);
        count(freed, -1);
        history.add(Event.Action.FREE, freed.address, freed.requested, freed.madeAt);
        history.noteRole(freed.role);
        if (!policy.keepsSpares() || !spares.offer(freed)) {
            merge(freed);
        }
    }

    /** Indexes a free block, and returns the block that it is part of then. */
    Block merge(Block freed) {
        Block block = freed;
        Block after = freed.next;
        if (after != null && after.isFree() && !after.spare) {
            free.remove(after);
            block.absorb(after);
        }
        Block before = freed.previous;
        if (before != null && before.isFree() && !before.spare) {
            free.remove(before);
            before.absorb(block);
            block = before;
        }
        free.add(block);
        return block;
    }

    private void unlink(Segment segment) {
        if (segment.older != null) {
            segment.older.newer = segment.newer;
        }
        if (segment.newer != null) {
            segment.newer.older = segment.older;
        } else {
            newest = segment.older;
        }
    }

    /**
     * Counts the net change to the free parts of a partly used segment, as PyTorch does, when a block is taken (1) or
     * freed (-1). The block must count as active. Free neighbours count as merged, so spares make no difference.
     */
    private void countInactiveSplit(Block block, int sign) {
        Segment segment = block.segment;
        int freeSides = (block.previous != null && block.previous.isFree() ? 1 : 0)
                + (block.next != null && block.next.isFree() ? 1 : 0);
        boolean alone = segment.activeBlocks == 1;
        counters.add(Stat.INACTIVE_SPLIT, segment.pool, sign * (alone ? freeSides : freeSides - 1L));
        counters.add(Stat.INACTIVE_SPLIT_BYTES, segment.pool, sign * ((alone ? segment.size : 0) - block.size));
    }

    private void count(Block block, int sign) {
        Pool pool = block.segment.pool;
        block.segment.activeBlocks += sign;
        counters.add(Stat.ALLOCATION, pool, sign);
        counters.add(Stat.ALLOCATED_BYTES, pool, sign * block.size);
        counters.add(Stat.REQUESTED_BYTES, pool, sign * block.requested);
    }

    private void count(Segment segment, int sign) {
        counters.add(Stat.SEGMENT, segment.pool, sign);
        counters.add(Stat.RESERVED_BYTES, segment.pool, sign * segment.size);
    }
}
