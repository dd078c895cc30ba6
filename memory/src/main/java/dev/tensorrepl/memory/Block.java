package dev.tensorrepl.memory;

import dev.tensorrepl.memory.Leases.Lease;
import org.jspecify.annotations.Nullable;

/** A stretch of a segment. It is free when neither a buffer nor a user lock holds it. */
final class Block {
    final Segment segment;
    long address;
    long size;
    long requested;
    boolean userLocked;

    /** Whether this is free but among the {@link Spares}, and so not to be merged with. */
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

    /** Written without the lock, by whoever has the buffer pinned. */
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
        return lease == null && !userLocked;
    }

    boolean isWholeSegment() {
        return size == segment.size;
    }
}
