package dev.tensorrepl.session.runtime;

import org.jspecify.annotations.Nullable;

/** Heap that is set aside while a cell could fill the rest, so that there is room to report that and to recover. */
final class HeapReserve {
    private static final long MOST = Runtime.getRuntime().maxMemory();
    private static final int SIZE = (int) Math.min(48 << 20, MOST / 5);

    /** A heap with more room than this cannot fill up between two looks. */
    private static final long SAFE_ROOM = 512 << 20;

    private volatile byte @Nullable [] reserve;

    /** Sets the reserve aside if the heap is getting full, and gives it up if that has passed. */
    void review() {
        Runtime runtime = Runtime.getRuntime();
        long room = MOST - runtime.totalMemory() + runtime.freeMemory();
        if (room > SAFE_ROOM + SIZE) {
            reserve = null;
        } else if (reserve == null && room > SIZE + SIZE / 4) {
            try {
                reserve = new byte[SIZE];
            } catch (OutOfMemoryError e) {
                // The cell has filled the heap first.
            }
        }
    }

    long bytes() {
        return reserve == null ? 0 : SIZE;
    }

    void release() {
        reserve = null;
    }
}
