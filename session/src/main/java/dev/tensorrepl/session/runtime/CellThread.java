package dev.tensorrepl.session.runtime;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The thread on which cells run. Between jobs its stack holds nothing of them. */
final class CellThread extends Thread {
    static final int SITE_BITS = 21;
    static final int MAX_SITES = Long.SIZE / SITE_BITS;
    static final int NO_SITES = 0;
    private static final long STACK_BYTES = 8 << 20;

    private final BlockingQueue<Runnable> jobs = new LinkedBlockingQueue<>();

    /** The innermost calls that cells' code is making on this thread, as {@link SourceMap} numbers them; the last is lowest. */
    long sites = NO_SITES;

    volatile boolean abandoned;

    CellThread(ClassLoader loader) {
        super(null, null, "cell", STACK_BYTES);
        setDaemon(true);
        setContextClassLoader(loader);
        PoolThreads.use(loader);
    }

    void submit(Runnable job) {
        jobs.add(job);
    }

    /** Lets the thread end after its current job. */
    void abandon() {
        abandoned = true;
        submit(() -> {});
    }

    @Override
    public void run() {
        while (!abandoned) {
            try {
                jobs.take().run();
            } catch (InterruptedException | OutOfMemoryError e) {
                // This is left over from the last job, and of no concern to the next.
            }
        }
        Safepoint.resume(this);
    }
}
