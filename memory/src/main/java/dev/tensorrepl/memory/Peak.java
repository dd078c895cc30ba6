package dev.tensorrepl.memory;

import dev.tensorrepl.memory.context.Role;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The most bytes that were allocated at once.
 *
 * @param bytes never below the true peak, but it may count buffers that were dead and not yet found
 * @param atLeast never above the true peak
 * @param at the line that reached it; null if that is unknown, or nothing has risen above the start
 * @param parts what was allocated then, which adds up to {@code bytes}
 */
public record Peak(
        String device, long bytes, long atLeast, @Nullable Place at, List<Part> parts) {
    /** A line may have several parts. */
    public record Part(@Nullable Place madeAt, long size, int buffers, Role role) implements Allocation {
        public Part(@Nullable Place madeAt, long size, int buffers) {
            this(madeAt, size, buffers, Role.OTHER);
        }

        Part plus(Part other) {
            return new Part(madeAt, size + other.size, buffers + other.buffers, role);
        }
    }

    public boolean isExact() {
        return atLeast == bytes;
    }
}
