package dev.tensorrepl.memory;

/** The two kinds of segment that the counters tell apart. Small and large blocks never share a segment. */
public enum Pool {
    SMALL,
    LARGE;

    private static final long LARGEST_SMALL_BLOCK = Bytes.MIB;

    static Pool of(long blockSize) {
        return blockSize <= LARGEST_SMALL_BLOCK ? SMALL : LARGE;
    }
}
