package dev.tensorrepl.memory;

import java.lang.ref.WeakReference;

/** The allocator's weak hold on a buffer. Once the collector has cleared it, the block can be used again. */
final class Lease extends WeakReference<Buffer> {
    final Block block;

    /** Where this is in {@link Leases}. */
    int index;

    /** Whether the buffer may die without being closed. */
    boolean escaped;

    Lease(Buffer buffer, Block block) {
        super(buffer);
        this.block = block;
    }
}
