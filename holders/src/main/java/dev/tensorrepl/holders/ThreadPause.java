package dev.tensorrepl.holders;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds other threads still during a search. They come to {@link #enter} by themselves, from wherever they would make
 * a new target, and leave their stacks here, which spares a heap dump. A search is right without it, but slower and
 * less complete.
 */
public final class ThreadPause implements AutoCloseable {
    /** A waiting thread may have a lock that the search needs. */
    private static final Duration MAX_PAUSE = Duration.ofSeconds(20);

    private static final Duration PATIENCE_WITH_PARKED = Duration.ofMillis(5);
    private static final Duration PATIENCE_WITH_RUNNING = Duration.ofMillis(120);
    private static final Duration PATIENCE_WITH_LIBRARY_CALLS = Duration.ofSeconds(1);
    private static final long POLL_NANOS = 300_000;

    private final HeapModel model;
    private final long searcher = Thread.currentThread().threadId();
    private final CountDownLatch over = new CountDownLatch(1);
    private final Map<Long, Optional<LiveStack>> stacks = new ConcurrentHashMap<>();

    public ThreadPause(HeapModel model) {
        this.model = model;
    }

    /** Waits until the pause is closed, or this thread is interrupted. */
    public void enter() {
        long id = Thread.currentThread().threadId();
        if (id == searcher || over.getCount() == 0) {
            return;
        }
        try {
            stacks.put(id, LiveStack.ofThisThread(model));
            if (!over.await(MAX_PAUSE.toMillis(), TimeUnit.MILLISECONDS)) {
                close();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            stacks.remove(id);
        }
    }

    /** Gives the threads that are in the user's code a moment to come here. */
    public void awaitThreads() {
        Threads threads = new Threads(model);
        List<Thread> awaited = new ArrayList<>(threads.busy());
        long start = System.nanoTime();
        long lastRunning = start;
        while (true) {
            awaited.removeIf(thread -> !thread.isAlive() || stacks.containsKey(thread.threadId()));
            long now = System.nanoTime();
            if (!awaited.stream().allMatch(Threads::isParked)) {
                lastRunning = now;
            }
            boolean patient =
                    now - start < PATIENCE_WITH_RUNNING.toNanos() && now - lastRunning < PATIENCE_WITH_PARKED.toNanos();
            if (awaited.isEmpty()
                    || now - start > PATIENCE_WITH_LIBRARY_CALLS.toNanos()
                    || (!patient && awaited.stream().noneMatch(threads::isInLibraryCall))) {
                return;
            }
            model.checkInterrupt();
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    /** How many threads are waiting. */
    public int count() {
        return stacks.size();
    }

    Optional<LiveStack> stackOf(Thread thread) {
        return stacks.getOrDefault(thread.threadId(), Optional.empty());
    }

    @Override
    public void close() {
        over.countDown();
    }
}
