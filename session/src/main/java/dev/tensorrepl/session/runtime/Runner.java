package dev.tensorrepl.session.runtime;

import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.Wrappers;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs users' code on the one cell thread, and stops it on request. The compiler never runs there. */
public final class Runner implements AutoCloseable {
    private static final long PATIENCE = Duration.ofSeconds(1).toNanos();
    private static final long LOOK_EVERY_MILLIS = 20;

    /** Users' code, which returns nothing that the user made. */
    public interface Job {
        void run() throws Throwable;
    }

    private final ClassLoader loader;
    private final Function<Throwable, CellFailure> describe;
    private final HeapReserve reserve = new HeapReserve();
    private CellThread thread;
    private @Nullable CompletableFuture<Optional<CellFailure>> running;
    private volatile boolean stopRequested;
    private long stopRequestedAt;

    public Runner(ClassLoader loader, Function<Throwable, CellFailure> describe) {
        this.loader = loader;
        this.describe = describe;
        this.thread = newThread();
    }

    /** Waits for the job. Throws a {@link CellFailure} if it fails or is stopped. */
    public void run(Job job) {
        CompletableFuture<Optional<CellFailure>> outcome = new CompletableFuture<>();
        reserve.review();
        synchronized (this) {
            checkStop();
            running = outcome;
            CellThread worker = thread;
            worker.submit(() -> {
                Optional<CellFailure> failure = attempt(job);
                finish(worker, outcome, failure);
            });
        }
        Optional<CellFailure> failure = await(outcome);
        if (failure.isPresent()) {
            throw failure.get();
        }
    }

    /** Stops the running job. If that has ignored an earlier request for a second, leaves it behind. */
    public synchronized void stop() {
        boolean ignored = stopRequested && System.nanoTime() - stopRequestedAt > PATIENCE;
        if (!stopRequested) {
            stopRequested = true;
            stopRequestedAt = System.nanoTime();
        }
        if (running == null) {
            return;
        }
        Safepoint.stop(thread);
        thread.interrupt();
        if (ignored) {
            thread.abandon();
            thread = newThread();
            running.complete(Optional.of(CellFailure.interrupted(
                    ", but the cell is inside a call that cannot be stopped. It ends when that call returns.")));
            running = null;
        }
    }

    public synchronized Thread thread() {
        return thread;
    }

    public void checkStop() {
        if (stopRequested) {
            throw CellFailure.interrupted("");
        }
    }

    public void forgetStop() {
        stopRequested = false;
    }

    public void releaseHeapReserve() {
        reserve.release();
    }

    public long heapReserve() {
        return reserve.bytes();
    }

    @Override
    public synchronized void close() {
        thread.abandon();
        try {
            // Its thread-locals last until it has ended.
            thread.join(Duration.ofNanos(PATIENCE));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Optional<CellFailure> attempt(Job job) {
        try {
            job.run();
            return Optional.empty();
        } catch (Throwable thrown) {
            if (thrown instanceof OutOfMemoryError) {
                reserve.release();
            }
            if (stopRequested) {
                // Parallel streams of the cell must pass a safepoint before it is lifted.
                Thread.interrupted();
                ForkJoinPool.commonPool().awaitQuiescence(200, TimeUnit.MILLISECONDS);
                return Optional.of(CellFailure.interrupted(""));
            }
            try {
                return Optional.of(describe.apply(thrown));
            } catch (Throwable again) {
                return Optional.of(
                        new CellFailure(Wrappers.hide(thrown.getClass().getName())));
            }
        }
    }

    private synchronized void finish(
            CellThread worker, CompletableFuture<Optional<CellFailure>> outcome, Optional<CellFailure> failure) {
        if (!worker.abandoned) {
            running = null;
            worker.sites = CellThread.NO_SITES;
            Safepoint.resume(worker);
            Thread.interrupted();
            outcome.complete(failure);
        }
    }

    private Optional<CellFailure> await(CompletableFuture<Optional<CellFailure>> outcome) {
        while (true) {
            try {
                return outcome.get(LOOK_EVERY_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException e) {
                reserve.review();
            } catch (InterruptedException e) {
                stop();
            } catch (OutOfMemoryError e) {
                // The cell has filled the heap, and is about to find that out itself.
            } catch (ExecutionException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private CellThread newThread() {
        CellThread fresh = new CellThread(loader);
        fresh.start();
        return fresh;
    }
}
