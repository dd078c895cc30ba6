package dev.tensorrepl.common;

import java.util.stream.IntStream;

/** Makes an object that stands in for one of another class, without running any constructor. */
public final class RawObjects {
    private static final long HASH_MASK = Integer.MAX_VALUE;

    /** Where an object's header has its identity hash. It is found by trying, and is negative if it is not there. */
    private static final int HASH_SHIFT = hashShift();

    private RawObjects() {}

    /** Initializes the class, and returns an instance whose fields are all 0 or null. */
    public static Object allocate(Class<?> type) {
        return RawMemory.call("allocateInstance", type);
    }

    public static void initialize(Class<?> type) {
        RawMemory.call("ensureClassInitialized", type);
    }

    public static boolean isInitialized(Class<?> type) {
        return !(boolean) RawMemory.call("shouldBeInitialized", type);
    }

    /** Lets hash tables find one object where they had the other. Does nothing if the second has a hash already. */
    public static void copyIdentityHash(Object from, Object to) {
        long hash = System.identityHashCode(from);
        long header;
        do {
            header = RawMemory.getLong(to, 0);
        } while (HASH_SHIFT >= 0
                && (header >>> HASH_SHIFT & HASH_MASK) == 0
                && !RawMemory.swapLong(to, 0, header, header | hash << HASH_SHIFT));
    }

    private static int hashShift() {
        Object probe = new Object();
        int hash = System.identityHashCode(probe);
        long header = RawMemory.getLong(probe, 0);
        return IntStream.rangeClosed(0, Integer.SIZE)
                .filter(shift -> (header >>> shift & HASH_MASK) == hash)
                .findFirst()
                .orElse(-1);
    }
}
