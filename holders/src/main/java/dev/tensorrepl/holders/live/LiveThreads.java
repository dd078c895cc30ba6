package dev.tensorrepl.holders.live;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.heap.HeapClass;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Lists the threads of this process and asks about them, without calling what a subclass may have overridden. */
public final class LiveThreads {
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final List<Thread> found = new ArrayList<>();

    /** False if virtual threads could not be listed. */
    boolean complete = true;

    LiveThreads() {
        ThreadGroup top = Thread.currentThread().getThreadGroup();
        while (top.getParent() != null) {
            top = top.getParent();
        }
        Thread[] platform = new Thread[2 * ManagementFactory.getThreadMXBean().getThreadCount() + 64];
        Stream.of(platform).limit(top.enumerate(platform)).forEach(this::add);
        try {
            addVirtual();
        } catch (ReflectiveOperationException | NoSuchFieldError e) {
            complete = false;
        }
        found.sort(comparingLong(Thread::threadId));
    }

    List<Thread> all() {
        return found;
    }

    public static List<StackTraceElement> frames(Thread thread) {
        return HeapClass.isJdk(thread.getClass())
                ? List.of(thread.getStackTrace())
                : info(thread, Integer.MAX_VALUE)
                        .flatMap(info -> Stream.of(info.getStackTrace()))
                        .toList();
    }

    /** Returns whether a thread waits with no time limit. */
    public static boolean isParked(Thread thread) {
        return HeapClass.isJdk(thread.getClass())
                ? thread.getState() == Thread.State.WAITING
                : info(thread, 0).allMatch(info -> info.getThreadState() == Thread.State.WAITING);
    }

    private static Stream<ThreadInfo> info(Thread thread, int frames) {
        return Stream.ofNullable(ManagementFactory.getThreadMXBean().getThreadInfo(thread.threadId(), frames));
    }

    /**
     * Only their containers know virtual threads. Asking a container for its children, or a pool's container for its
     * threads, scans the whole JVM, which is quadratic with many executors. So only the root is asked.
     */
    private void addVirtual() throws ReflectiveOperationException {
        Class<?> type = Class.forName("jdk.internal.vm.ThreadContainer");
        Object root = Class.forName("jdk.internal.vm.ThreadContainers")
                .getMethod("root")
                .invoke(null);
        addThreadsOf(type, root);
        for (Object container : ((Stream<?>) type.getMethod("children").invoke(root)).toList()) {
            addThreadsOf(type, container);
        }
        // A structured task scope is a container that only its owner knows.
        for (int i = 0; i < found.size(); i++) {
            for (Object scope = RawFields.read(found.get(i), "headStackableScopes");
                    scope != null;
                    scope = RawFields.read(scope, "previous")) {
                addThreadsOf(type, scope);
            }
        }
    }

    private void addThreadsOf(Class<?> type, Object container) throws ReflectiveOperationException {
        boolean platformOnly =
                RawFields.has(container, "virtualThreads") && RawFields.read(container, "virtualThreads") == null;
        if (type.isInstance(container) && !platformOnly && seen.add(container)) {
            ((Stream<?>) type.getMethod("threads").invoke(container)).forEach(thread -> add((Thread) thread));
        }
    }

    private void add(Thread thread) {
        if (seen.add(thread)) {
            found.add(thread);
        }
    }
}
