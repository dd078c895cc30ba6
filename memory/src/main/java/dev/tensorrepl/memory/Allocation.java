package dev.tensorrepl.memory;

import dev.tensorrepl.memory.context.Role;
import org.jspecify.annotations.Nullable;

/** One or more blocks that a line of a program made. */
public interface Allocation {
    /** Returns the bytes of the blocks, with their rounding. */
    long size();

    @Nullable
    Place madeAt();

    Role role();

    default int buffers() {
        return 1;
    }
}
