package dev.tensorrepl.tensor.files;

import java.util.function.IntConsumer;

/** Is told of loads that take long, on the thread that loads. */
public interface LoadListener {
    /** Follows one load. It accepts the percentage that is done, and is closed when the load ends or fails. */
    interface Progress extends IntConsumer, AutoCloseable {
        @Override
        void close();
    }

    /** Called once for a load, which began at {@code startNanos} by {@link System#nanoTime}. */
    Progress tookLong(String fileName, long startNanos);

    /** Replaces the process's one listener. */
    static void install(LoadListener listener) {
        Meter.listener = listener;
    }
}
