package dev.tensorrepl.memory;

import java.lang.ref.WeakReference;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Makes the JVM's collector run, and decides when that is worth its time. Not thread-safe. */
final class Collector {
    static final long LEAST_BUDGET = 24 * Bytes.MIB;

    /** Spread over this many ops, a young collection costs each about as much as starting it on a GPU does. */
    private static final long REQUESTS_PER_YOUNG = 64;

    private static final long UNLIMITED = Long.MAX_VALUE / 2;
    private static final long EARLY_YOUNG_BYTES = Bytes.MIB;
    private static final long EARLY_FULL_BYTES = 16 * Bytes.MIB;
    private static final int THROWAWAY_LENGTH = 64 << 10;
    private static final int MOST_THROWAWAYS = 256;
    private static final int FULL_COLLECTIONS_BETWEEN_YOUNG_TRIALS = 16;

    /** Written so that the compiler cannot remove the allocations. */
    @SuppressWarnings("unused")
    private static volatile byte @Nullable [] throwaway;

    private final TimeBudget youngTime = new TimeBudget(50, Duration.ofMillis(5));
    private final TimeBudget fullTime = new TimeBudget(12, Duration.ofMillis(400));
    private final TimeBudget promptTime = new TimeBudget(2, Duration.ofSeconds(4));
    private WeakReference<Object> canary = new WeakReference<>(new Object());

    /** A young collection is due after at most this many bytes, whatever it costs. */
    private long budget = LEAST_BUDGET;

    long fillingNanos;

    private long sinceYoung;
    private long sinceFull;
    private long need;

    /** Handed out since the allocator's own last full collection, unless a user has asked for one since. */
    private long sinceOwnFull = UNLIMITED;

    private int youngPause;

    /** Lets collections take one part in {@code share} of the time, saved up to a burst. */
    private static final class TimeBudget {
        private final int share;
        private final long burst;
        private long nanos;
        private long updated = System.nanoTime();

        TimeBudget(int share, Duration burst) {
            this.share = share;
            this.burst = burst.toNanos();
            this.nanos = this.burst;
        }

        boolean hasTime() {
            long now = System.nanoTime();
            nanos = Math.min(burst, nanos + (now - updated) / share);
            updated = now;
            return nanos > 0;
        }

        void spentSince(long start) {
            nanos = Math.max(-burst, nanos - (System.nanoTime() - start));
        }
    }

    /** Under a low limit, a large budget would leave only the dear collection before failing. */
    void setBudget(long wanted, long limit) {
        budget = Math.max(LEAST_BUDGET, Math.min(wanted, limit / 8));
    }

    void handedOut(long bytes) {
        sinceYoung += bytes;
        sinceFull += bytes;
        sinceOwnFull = Math.min(UNLIMITED, sinceOwnFull + bytes);
    }

    /** Whether the JVM has collected by itself since the last look, so that dead buffers can be had for nothing. */
    boolean ranByItself() {
        if (!canary.refersTo(null)) {
            return false;
        }
        looked();
        return true;
    }

    boolean youngIsDue(long request, boolean promptly) {
        long stake = sinceYoung + request;
        long patience = Math.clamp(Math.min(request, budget) * REQUESTS_PER_YOUNG, LEAST_BUDGET, budget);
        return youngPause == 0
                && (promptly || stake >= patience || (stake >= EARLY_YOUNG_BYTES && youngTime.hasTime()));
    }

    /**
     * A full collection moves the survivors to where only another one finds them dead. The factor of two leaves a loop
     * room to get past those, and on to young collections alone.
     */
    boolean fullIsDue(long allocated, long request, boolean promptly) {
        need = Math.min(need, allocated + request);
        if (allocated + request > 2 * Math.max(need, request) + budget * 4 / 3) {
            return true;
        }
        if (promptly && promptTime.hasTime()) {
            return true;
        }
        // Not before a young collection, which costs a hundredth, has had its try.
        boolean youngHasTried = sinceYoung == 0 || youngPause > 0;
        // One after another would each make the live result old, and so call for the next.
        boolean spaced = sinceOwnFull / 4 >= request;
        return youngHasTried
                && spaced
                && Math.min(allocated, sinceFull + request) >= EARLY_FULL_BYTES
                && fullTime.hasTime();
    }

    /** There is no call for a young collection, so this fills the young generation until one happens. */
    void collectYoung() {
        long start = System.nanoTime();
        long filled = start;
        WeakReference<Object> witness = new WeakReference<>(new Object());
        for (int i = 0; i < MOST_THROWAWAYS && !witness.refersTo(null); i++) {
            filled = System.nanoTime();
            throwaway = new byte[THROWAWAY_LENGTH];
        }
        fillingNanos += filled - start;
        throwaway = null;
        if (!witness.refersTo(null)) {
            // This JVM's young generation is too large for the trick to pay.
            youngPause = FULL_COLLECTIONS_BETWEEN_YOUNG_TRIALS;
        }
        youngTime.spentSince(start);
        looked();
    }

    /** Collects for the allocator's own sake, against its time budget. */
    void collectFull() {
        long start = System.nanoTime();
        FullCollection.run();
        fullTime.spentSince(start);
        promptTime.spentSince(start);
        sinceOwnFull = 0;
    }

    /** Takes note of a full collection that left {@code live} bytes allocated. */
    void measured(long live, long request) {
        need = live + request;
        sinceOwnFull = request == 0 ? UNLIMITED : sinceOwnFull;
        youngPause = Math.max(0, youngPause - 1);
        sinceFull = 0;
        looked();
    }

    private void looked() {
        sinceYoung = 0;
        canary = new WeakReference<>(new Object());
    }
}
