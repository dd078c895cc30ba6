package dev.tensorrepl.memory;

import org.jspecify.annotations.Nullable;

/**
 * Something that an allocator did.
 *
 * @param address for an out-of-memory error, the bytes that the device could still give
 * @param size of a segment, or what a buffer asked for
 * @param micros since 1970
 * @param place where the buffer was asked for
 */
public record Event(
        Action action,
        long address,
        long size,
        long micros,
        @Nullable Place place) {
    /** How many events an allocator remembers. */
    static final int KEPT = 1 << 16;

    public enum Action {
        ALLOC,
        FREE,
        SEGMENT_ALLOC,
        SEGMENT_FREE,
        OUT_OF_MEMORY
    }
}
