package dev.tensorrepl.tensor.files.io;

import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Is told of loads that take long, on the thread that loads. */
public interface LoadListener {
    /** Follows one load. It accepts the percentage that is done, and is closed when the load ends or fails. */
    interface Progress extends IntConsumer, AutoCloseable {
        @Override
        void close();
    }

    /** Called once for a load, which began at {@code startNanos} by {@link System#nanoTime}. */
    Progress tookLong(String fileName, long startNanos);

    /** Replaces the process's one listener, or removes it. */
    static void install(@Nullable LoadListener listener) {
        LoadMonitor.listener = listener;
    }
}
