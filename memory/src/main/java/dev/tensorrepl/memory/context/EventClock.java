package dev.tensorrepl.memory.context;

import java.util.concurrent.locks.LockSupport;

/**
 * The time of events, as by {@link System#nanoTime}. Reading that takes as long as the rest of a cached allocation, so
 * while events come in a flood, a thread reads it for them twice a millisecond. Not thread-safe.
 */
public final class EventClock {
    private static final int FLOOD_EVENTS = 4096;
    private static final long FLOOD_NANOS = FLOOD_EVENTS * 2_000L;
    private static final long TICK_NANOS = 500_000;
    private static final int TICKS = 200;
    private static final long NOT_TICKING = Long.MIN_VALUE;

    private volatile long ticked = NOT_TICKING;
    private volatile boolean tickerStarted;
    private long latest = System.nanoTime();
    private long countingSince = latest;
    private int counted;

    /** Returns a time that never goes back, but may be behind by a tick. */
    public long recent() {
        long tick = ticked;
        if (tick != NOT_TICKING) {
            latest += Math.max(0, tick - latest);
            return latest;
        }
        long now = exact();
        if (++counted == FLOOD_EVENTS) {
            boolean flood = now - countingSince < FLOOD_NANOS;
            counted = 0;
            countingSince = now;
            if (flood && !tickerStarted) {
                startTicker();
            }
        }
        return now;
    }

    public long exact() {
        latest = System.nanoTime();
        return latest;
    }

    private void startTicker() {
        tickerStarted = true;
        Thread.ofPlatform()
                .daemon()
                .inheritInheritableThreadLocals(false)
                .name("tensor-clock")
                .start(() -> {
                    try {
                        for (int tick = 0; tick < TICKS; tick++) {
                            ticked = System.nanoTime();
                            LockSupport.parkNanos(TICK_NANOS);
                        }
                    } finally {
                        ticked = NOT_TICKING;
                        tickerStarted = false;
                    }
                });
    }
}
