package dev.tensorrepl.memory.policy;

import dev.tensorrepl.common.Bytes;

/** The two kinds of segment that the counters tell apart. Small and large blocks never share a segment. */
public enum Pool {
    SMALL,
    LARGE;

    private static final long MAX_SMALL_BLOCK = Bytes.MIB;

    public static Pool of(long blockSize) {
        return blockSize <= MAX_SMALL_BLOCK ? SMALL : LARGE;
    }
}
