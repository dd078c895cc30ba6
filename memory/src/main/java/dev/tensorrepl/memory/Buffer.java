package dev.tensorrepl.memory;

import dev.tensorrepl.memory.context.Role;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * The owner of a block of memory. The block is freed when this is closed, when its last user releases it, or when it
 * becomes unreachable.
 *
 * <p>Code that touches the memory brackets that with {@link #pin} and {@link #unpin}. That keeps the buffer reachable,
 * and makes a {@link #close} from another thread wait for it.
 */
public final class Buffer {
    private static final int CLOSED = Integer.MIN_VALUE;
    private static final AtomicIntegerFieldUpdater<Buffer> STATE =
            AtomicIntegerFieldUpdater.newUpdater(Buffer.class, "state");

    private static final AtomicIntegerFieldUpdater<Buffer> USERS =
            AtomicIntegerFieldUpdater.newUpdater(Buffer.class, "users");

    private final Allocator allocator;
    private final @Nullable Block block;
    private final long address;
    private final long size;
    private final long serial;

    /** The number of pins, and the {@link #CLOSED} bit. */
    private volatile int state;

    /** The number of users besides the first. */
    private volatile int users;

    private boolean escaped;
    private int writes;

    Buffer(Allocator allocator, @Nullable Block block, long size, long serial) {
        this.allocator = allocator;
        this.block = block;
        this.address = block == null ? 0 : block.address;
        this.size = size;
        this.serial = serial;
    }

    /** Returns a buffer that has no memory, and cannot be pinned. */
    public static Buffer closed(Allocator allocator) {
        Buffer buffer = new Buffer(allocator, null, 0, 0);
        buffer.close();
        return buffer;
    }

    public Allocator allocator() {
        return allocator;
    }

    /** Where the memory starts; 0 for a buffer of no bytes. */
    public long address() {
        return address;
    }

    /** The bytes that were asked for. */
    public long size() {
        return size;
    }

    /** Returns the number that its block has in a {@link Capture}, or 0 for a buffer of no bytes. */
    public long serial() {
        return serial;
    }

    /** A number that changes with each {@link #countWrite}, by which a reader can tell that the contents have. */
    public int writes() {
        return writes;
    }

    public void countWrite() {
        writes++;
    }

    /** Adds a user. There is one at first, and the caller must be one. */
    public void retain() {
        USERS.incrementAndGet(this);
    }

    /** Takes a user away. The last one closes this. */
    public void release() {
        // A sole user needs no atomic update, since only a user can add another.
        if (users == 0 || USERS.getAndDecrement(this) == 0) {
            close();
        }
    }

    public boolean isShared() {
        return users != 0;
    }

    /** Notes that some user may never release this, so that only the collector can tell when it is dead. */
    public void escape() {
        if (!escaped && block != null) {
            allocator.escape(this, block);
            escaped = true;
        }
    }

    /** Notes where the memory is being read or written. The buffer must be pinned. */
    @SuppressWarnings("ReferenceEquality") // Each young collection has to look at the references that were written.
    public void touch(@Nullable Place place) {
        if (block != null && place != null) {
            block.useOrder = ++allocator.uses;
            if (block.usedAt != place) {
                block.usedAt = place;
            }
        }
    }

    public Role role() {
        return block == null || isClosed() ? Role.OTHER : block.role;
    }

    public void setRole(Role role) {
        if (block != null && !isClosed()) {
            block.role = role;
        }
    }

    public boolean isClosed() {
        return state < 0;
    }

    /** Keeps the memory until the matching {@link #unpin}. Returns false, and needs no unpin, if this is closed. */
    public boolean pin() {
        for (int seen = state; seen >= 0; seen = state) {
            if (STATE.compareAndSet(this, seen, seen + 1)) {
                return true;
            }
        }
        return false;
    }

    public void unpin() {
        if (STATE.decrementAndGet(this) == CLOSED) {
            free();
        }
    }

    /** Frees the block now, or as soon as it is no longer pinned. */
    public void close() {
        if (STATE.getAndUpdate(this, seen -> seen | CLOSED) == 0) {
            free();
        }
    }

    /** Sets or clears the user lock, which keeps the block after this buffer is gone. The buffer must be pinned. */
    public void setUserLock(boolean locked) {
        if (block != null) {
            allocator.setUserLock(block, locked);
        }
    }

    private void free() {
        if (block == null) {
            return;
        }
        try {
            allocator.free(block);
        } finally {
            // Or a collection could end the lease first, and this would free the block's next owner.
            Reference.reachabilityFence(this);
        }
    }
}
