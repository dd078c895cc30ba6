package dev.tensorrepl.memory.context;

import org.jspecify.annotations.Nullable;

/** While it is open, what the threads started in it allocate counts as made by the thread that opened it. */
public final class ThreadScope implements AutoCloseable {
    private static final InheritableThreadLocal<@Nullable ThreadScope> CURRENT = new InheritableThreadLocal<>();

    /** Spares each allocation a look at the thread-local, in a program that has no use for it. */
    private static volatile boolean everOpened;

    private final long owner = currentOwner();
    private final @Nullable ThreadScope outer = innermost();
    private volatile boolean closed;

    private ThreadScope() {}

    /** The thread that opens a scope must also close it. */
    public static ThreadScope open() {
        ThreadScope scope = new ThreadScope();
        everOpened = true;
        CURRENT.set(scope);
        return scope;
    }

    /** Whether the calling thread is in one. */
    public static boolean isActive() {
        return innermost() != null;
    }

    /** The id of the thread on whose behalf the calling one allocates. */
    public static long currentOwner() {
        ThreadScope scope = innermost();
        return scope != null ? scope.owner : Thread.currentThread().threadId();
    }

    @Override
    public void close() {
        closed = true;
        CURRENT.set(outer);
    }

    private static @Nullable ThreadScope innermost() {
        ThreadScope scope = everOpened ? CURRENT.get() : null;
        while (scope != null && scope.closed) {
            scope = scope.outer;
        }
        return scope;
    }
}
