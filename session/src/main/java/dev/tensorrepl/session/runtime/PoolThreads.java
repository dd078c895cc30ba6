package dev.tensorrepl.session.runtime;

import dev.tensorrepl.common.RawMemory;
import java.lang.ref.WeakReference;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import org.jspecify.annotations.Nullable;

/**
 * Makes the threads of fork-join pools. Other threads inherit the cell's context class loader, but the JDK gives these
 * the system's, where a library finds nothing that the user added. The JVM's flags name this class for the common pool.
 */
public final class PoolThreads implements ForkJoinPool.ForkJoinWorkerThreadFactory {
    private static volatile WeakReference<ClassLoader> cells = new WeakReference<>(null);

    /** From now on, the threads of all pools that have no factory of their own see this loader. */
    static void use(ClassLoader loader) {
        cells = new WeakReference<>(loader);
        RawMemory.putStatic(ForkJoinPool.class, "defaultForkJoinWorkerThreadFactory", new PoolThreads());
    }

    @Override
    public ForkJoinWorkerThread newThread(ForkJoinPool pool) {
        // As in the JDK, only the common pool drops thread-locals between tasks.
        return new ForkJoinWorkerThread(null, pool, !pool.equals(ForkJoinPool.commonPool())) {
            // The loader is looked up each time, since the common pool outlives a reset.
            @Override
            public @Nullable ClassLoader getContextClassLoader() {
                ClassLoader own = super.getContextClassLoader();
                ClassLoader current = cells.get();
                boolean chosen = !(own instanceof CellLoader
                        || ClassLoader.getSystemClassLoader().equals(own));
                return chosen || current == null ? own : current;
            }
        };
    }
}
