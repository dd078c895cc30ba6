package dev.tensorrepl.holders.jdk;

import static dev.tensorrepl.holders.heap.Heap.NULL;
import static dev.tensorrepl.holders.jdk.JdkLayout.Part.POOLS;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.HeapClass;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledThreadPoolExecutor;

/** Reads what the JDK's threads work for, and what they and their queues keep. */
public final class JdkThreads {
    /**
     * The tasks in a scheduler's queue. It keeps those that were cancelled until they are due.
     *
     * @param cancelledBytes those of the cancelled tasks themselves, without what they refer to
     * @param arrayBytes those of the queue's array, which never shrinks
     */
    public record Tasks(long count, long cancelled, long cancelledBytes, long arrayBytes) {}

    /** The states of a {@link FutureTask} from this one on mean that it was cancelled. */
    private static final int CANCELLED_FUTURE = 4;

    private static final int CANCELLED_TIMER_TASK = 3;
    /** This bit of a thread's status is set while it can run. */
    private static final int RUNNABLE = 4;

    private final JdkLayout jdk;

    JdkThreads(JdkLayout jdk) {
        this.jdk = jdk;
    }

    /** Returns the address of the JVM's record of a thread, or 0 if the thread is virtual or has ended. */
    public long addressOf(int thread) {
        return jdk.heap.number(thread, "eetop").orElse(0);
    }

    /** Returns the pool that a thread works for, or null. */
    public int poolOf(int thread) {
        int task = jdk.taskOf(thread);
        if (is(task, "java.util.concurrent.ThreadPoolExecutor$Worker")) {
            return jdk.reference(POOLS, task, "this$0");
        }
        return is(thread, ForkJoinWorkerThread.class.getName()) ? jdk.reference(POOLS, thread, "pool") : NULL;
    }

    /** Returns whether the JDK decides when a thread ends, as it does for a pool's worker or a server's dispatcher. */
    public boolean isRunByJdk(int thread) {
        HeapClass type = jdk.heap.classOf(thread);
        int task = jdk.taskOf(thread);
        if (poolOf(thread) != NULL) {
            return true;
        } else if (!type.isJdk || type.isA("java.lang.BaseVirtualThread")) {
            return false;
        }
        // A program may wrap its own task in a future.
        return !type.name.equals(Thread.class.getName())
                || (task != NULL && jdk.heap.classOf(task).isJdk && !is(task, FutureTask.class.getName()));
    }

    /** Returns whether a thread is one that any JVM may have, whatever its program does. */
    public boolean isOfJvm(int thread) {
        String type = jdk.heap.classOf(thread).name;
        int pool = poolOf(thread);
        return type.startsWith("jdk.internal.misc.")
                || type.startsWith("java.lang.ref.")
                || (type.equals(Thread.class.getName()) && jdk.taskOf(thread) == NULL)
                || (is(pool, ForkJoinPool.class.getName())
                        && pool == jdk.staticReference(ForkJoinPool.class.getName(), "common"));
    }

    /** Returns the executor that a wrapper passes its calls to, or a timer's thread. Returns null for anything else. */
    public int delegateOf(int object) {
        if (is(object, "java.util.concurrent.Executors$DelegatedExecutorService")) {
            return jdk.reference(POOLS, object, "e");
        }
        return is(object, Timer.class.getName()) ? jdk.reference(POOLS, object, "thread") : NULL;
    }

    /** Returns whether an executor shuts down by itself once it has been collected. */
    public boolean endsWhenCollected(int executor) {
        return is(executor, "java.util.concurrent.Executors$AutoShutdownDelegatedExecutorService");
    }

    /** Returns the object in which a thread keeps the native copies of the heap buffers that it read or wrote. */
    public int bufferCacheOf(int thread) {
        // Before Java 25 it is among the thread's ordinary thread-locals.
        int own = jdk.heap.follow(thread, "holder.terminatingThreadLocals.table");
        int table = own != NULL ? own : jdk.heap.follow(thread, "threadLocals.table");
        for (int i = 0; table != NULL && i < jdk.heap.length(table); i++) {
            int value = jdk.heap.follow(jdk.heap.element(table, i), "value");
            if (is(value, "sun.nio.ch.Util$BufferCache")) {
                return value;
            }
        }
        return NULL;
    }

    public List<AddressRange> cachedBuffers(int cache) {
        List<AddressRange> ranges = new ArrayList<>();
        int buffers = jdk.reference(POOLS, cache, "buffers");
        for (int i = 0; buffers != NULL && i < jdk.heap.length(buffers); i++) {
            int buffer = jdk.heap.element(buffers, i);
            if (buffer != NULL) {
                ranges.add(
                        new AddressRange(jdk.number(POOLS, buffer, "address"), jdk.number(POOLS, buffer, "capacity")));
            }
        }
        return jdk.canRead(POOLS) ? ranges : List.of();
    }

    /** Returns whether {@link #tasksOf} can read an object. */
    public boolean isScheduler(int object) {
        return is(object, ScheduledThreadPoolExecutor.class.getName()) || is(object, "java.util.TimerThread");
    }

    /** Counts a scheduler's tasks, without giving each an id. */
    public Tasks tasksOf(int scheduler) {
        boolean timer = is(scheduler, Thread.class.getName());
        int queue = jdk.reference(POOLS, scheduler, timer ? "queue.queue" : "workQueue.queue");
        long count = 0;
        long cancelled = 0;
        long bytes = 0;
        for (int i = 0; queue != NULL && i < jdk.heap.length(queue); i++) {
            int task = jdk.heap.peekElement(queue, i);
            count += task == NULL ? 0 : 1;
            if (is(task, timer ? TimerTask.class.getName() : FutureTask.class.getName())
                    && jdk.number(POOLS, task, "state") >= (timer ? CANCELLED_TIMER_TASK : CANCELLED_FUTURE)) {
                cancelled++;
                bytes += jdk.heap.shallowSize(task);
            }
        }
        return queue != NULL && jdk.canRead(POOLS)
                ? new Tasks(count, cancelled, bytes, jdk.heap.shallowSize(queue))
                : new Tasks(0, 0, 0, 0);
    }

    /** Returns the queue of the dead objects that wait for their {@code finalize}, or null if none does. */
    public int finalizerQueue() {
        int queue = jdk.staticReference(JdkLayout.FINALIZER, "queue");
        return jdk.heap.follow(queue, "head") == NULL ? NULL : queue;
    }

    /** Returns how many objects are in that queue. */
    public long lengthOf(int queue) {
        return jdk.heap.number(queue, "queueLength").orElse(0);
    }

    /** Returns the class of the object that is next in that queue, if it still has one. */
    public Optional<HeapClass> nextIn(int queue) {
        int next = jdk.heap.follow(queue, "head.referent");
        return next == NULL ? Optional.empty() : Optional.of(jdk.heap.classOf(next));
    }

    /** Returns whether a thread runs the actions of a {@link java.lang.ref.Cleaner}. */
    public boolean isCleaner(int thread) {
        return is(jdk.taskOf(thread), "jdk.internal.ref.CleanerImpl");
    }

    /** Returns the object that a cleaner's action is for, or null if this is no registered action. */
    public int cleanedBy(int cleanable) {
        return is(cleanable, "jdk.internal.ref.PhantomCleanable") ? jdk.heap.follow(cleanable, "referent") : NULL;
    }

    /** Returns whether a thread is known to sleep, wait or be blocked. */
    public boolean isWaiting(int thread) {
        long status = jdk.heap
                .number(thread, "holder.threadStatus")
                .orElse(jdk.heap.number(thread, "threadStatus").orElse(RUNNABLE));
        return (status & RUNNABLE) == 0;
    }

    public boolean isFinalizer(int thread) {
        return is(thread, JdkLayout.FINALIZER + "$FinalizerThread");
    }

    private boolean is(int object, String type) {
        return object != NULL && jdk.heap.classOf(object).isA(type);
    }
}
