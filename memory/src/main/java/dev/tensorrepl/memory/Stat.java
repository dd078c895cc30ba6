package dev.tensorrepl.memory;

import java.util.Locale;

/** A family of counters, named as in PyTorch's {@code memory_stats()}. */
public enum Stat {
    ALLOCATION,
    SEGMENT,
    ACTIVE,
    INACTIVE_SPLIT,
    ALLOCATED_BYTES,
    RESERVED_BYTES,
    ACTIVE_BYTES,
    INACTIVE_SPLIT_BYTES,
    REQUESTED_BYTES;

    /** The first part of this family's keys. */
    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }
}
