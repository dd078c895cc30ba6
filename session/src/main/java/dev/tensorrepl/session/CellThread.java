package dev.tensorrepl.session;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The thread on which cells run. Between jobs its stack holds nothing of them. */
final class CellThread extends Thread {
    static final int NO_SITE = -1;
    private static final long STACK_BYTES = 8 << 20;

    private final BlockingQueue<Runnable> jobs = new LinkedBlockingQueue<>();

    /** The last call that a cell's code made on this thread, as {@link SourceMap} numbers them. */
    int site = NO_SITE;

    volatile boolean abandoned;

    CellThread(ClassLoader loader) {
        super(null, null, "cell", STACK_BYTES);
        setDaemon(true);
        setContextClassLoader(loader);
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
                // Left over from the last job, and of no concern to the next.
            }
        }
        Checkpoint.resume(this);
    }
}
