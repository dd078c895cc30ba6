package dev.tensorrepl.memory;

import dev.tensorrepl.memory.Leases.Lease;
import dev.tensorrepl.memory.context.Role;
import org.jspecify.annotations.Nullable;

/** A stretch of a segment. It is free when neither a buffer nor a user lock holds it. */
final class Block {
    final Segment segment;
    long address;
    long size;
    long requested;
    boolean userLocked;

    /** Whether this is a gap between {@link ExpandableSegments}, which has addresses but no memory. */
    boolean unmapped;

    /** Whether this is free but among the {@link FastBins}, and so not to be merged with. */
    boolean spare;

    @Nullable
    Block nextSpare;

    /** Orders free blocks of one size. */
    long rank;

    /** Numbers the allocation that the block serves. */
    long serial;

    /** The id of the thread that made it, as {@link ThreadScope} gives it. */
    long thread;

    @Nullable
    Place madeAt;

    /** A user of the buffer writes this without the lock. */
    Role role = Role.OTHER;

    /** Whoever has the buffer pinned writes this without the lock. */
    @Nullable
    Place usedAt;

    long useOrder;

    @Nullable
    Place lockedAt;

    @Nullable
    Lease lease;

    @Nullable
    Block previous;

    @Nullable
    Block next;

    Block(Segment segment, long address, long size) {
        this.segment = segment;
        this.address = address;
        this.size = size;
    }

    boolean isFree() {
        return lease == null && !userLocked && !unmapped;
    }

    boolean isWholeSegment() {
        return size == segment.size;
    }

    /** Makes all but the first bytes a block of their own, which is in no index yet. */
    Block splitAfter(long bytes) {
        Block rest = new Block(segment, address + bytes, size - bytes);
        Block after = next;
        rest.unmapped = unmapped;
        rest.previous = this;
        rest.next = after;
        if (after != null) {
            after.previous = rest;
        }
        next = rest;
        size = bytes;
        return rest;
    }

    void absorb(Block upper) {
        Block after = upper.next;
        size += upper.size;
        next = after;
        if (after != null) {
            after.previous = this;
        }
    }

    /** This one or a later one of its segment, which must have the address. */
    Block around(long wanted) {
        Block block = this;
        while (block.next != null && block.next.address <= wanted) {
            block = block.next;
        }
        return block;
    }
}
