package dev.tensorrepl.holders;

import static java.util.stream.Collectors.toCollection;

import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.live.LiveHeap;
import dev.tensorrepl.holders.live.LiveStack;
import dev.tensorrepl.holders.live.LiveThreads;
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

    private final LiveProgram program;
    private final long searcher = Thread.currentThread().threadId();
    private final CountDownLatch over = new CountDownLatch(1);
    private final Map<Long, Optional<LiveStack>> stacks = new ConcurrentHashMap<>();

    public ThreadPause(LiveProgram program) {
        this.program = program;
    }

    /** Waits until the pause is closed, or this thread is interrupted. */
    public void enter() {
        long id = Thread.currentThread().threadId();
        if (id == searcher || over.getCount() == 0) {
            return;
        }
        try {
            stacks.put(id, LiveStack.ofThisThread());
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
        LiveHeap heap = new LiveHeap(program::loadedClasses, _ -> Optional.empty());
        Threads threads = new Threads(heap, program);
        List<Thread> awaited = threads.others().stream()
                .filter(threads::isBusy)
                .map(thread -> (Thread) heap.objectOf(thread.object()))
                .collect(toCollection(ArrayList::new));
        long start = System.nanoTime();
        long lastRunning = start;
        while (true) {
            awaited.removeIf(thread -> !thread.isAlive() || stacks.containsKey(thread.threadId()));
            long now = System.nanoTime();
            if (!awaited.stream().allMatch(LiveThreads::isParked)) {
                lastRunning = now;
            }
            boolean patient =
                    now - start < PATIENCE_WITH_RUNNING.toNanos() && now - lastRunning < PATIENCE_WITH_PARKED.toNanos();
            if (awaited.isEmpty()
                    || now - start > PATIENCE_WITH_LIBRARY_CALLS.toNanos()
                    || (!patient && awaited.stream().noneMatch(thread -> isInLibraryCall(thread, threads)))) {
                return;
            }
            program.checkInterrupt();
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    /** Returns how many threads are waiting. */
    public int count() {
        return stacks.size();
    }

    Optional<LiveStack> stackOf(Thread thread) {
        return stacks.getOrDefault(thread.threadId(), Optional.empty());
    }

    /** Returns whether a thread is inside a call to code that is neither the user's nor the JDK's. */
    private static boolean isInLibraryCall(Thread thread, Threads threads) {
        return LiveThreads.frames(thread).stream()
                .filter(frame -> !HeapClass.isJdkModule(frame.getModuleName()))
                .limit(1)
                .anyMatch(frame -> !threads.isUsers(frame));
    }

    @Override
    public void close() {
        over.countDown();
    }
}
