package dev.tensorrepl.memory.context;

/**
 * A buffer's part in a stretch of an allocator's events, which are numbered from 0.
 *
 * @param born -1 if it is older
 * @param died the number of events if it outlived them
 * @param role the last that it had
 */
public record Lifetime(long size, int born, int died, Role role) {
    /** Positions among an allocator's events: the next one, the latest that reached the peak, and the peak's last reset. */
    public record Marks(long now, long peak, long reset) {}
}
