package dev.tensorrepl.magics.holders;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.display.PlainText;
import dev.tensorrepl.session.RawFields;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The threads of this process, virtual ones too, and their thread-local values. */
final class Threads {
    record LocalValue(Object value, boolean onCellThread) {}

    private final List<Thread> all;
    private final Thread cellThread;

    Threads(Thread cellThread) {
        this.cellThread = cellThread;
        Set<Thread> found = Collections.newSetFromMap(new IdentityHashMap<>());
        found.addAll(Thread.getAllStackTraces().keySet());
        try {
            Object root = Class.forName("jdk.internal.vm.ThreadContainers")
                    .getMethod("root")
                    .invoke(null);
            addContained(Class.forName("jdk.internal.vm.ThreadContainer"), root, found);
        } catch (ReflectiveOperationException e) {
            // Virtual threads are then found only in a heap dump.
        }
        all = found.stream().sorted(comparingLong(Thread::threadId)).toList();
    }

    /** Not the one that is looking, nor the one that runs cells. */
    List<Thread> others() {
        return all.stream()
                .filter(thread -> thread != Thread.currentThread() && thread != cellThread)
                .toList();
    }

    static String name(Thread thread) {
        String name = thread.getName();
        return "thread " + (name.isEmpty() ? "#" + thread.threadId() : PlainText.quoted(PlainText.cut(name, 40)));
    }

    /** The innermost frame in a cell's code or in a library of the user's. */
    static Optional<StackTraceElement> usersFrame(Thread thread, ClassLoader cells) {
        // A subclass could override the method, and it is the user's code then.
        StackTraceElement[] frames = Graph.isJdk(thread.getClass())
                ? thread.getStackTrace()
                : Stream.ofNullable(
                                ManagementFactory.getThreadMXBean().getThreadInfo(thread.threadId(), Integer.MAX_VALUE))
                        .flatMap(info -> Stream.of(info.getStackTrace()))
                        .toArray(StackTraceElement[]::new);
        return Stream.of(frames)
                .filter(frame -> cells.getName().equals(frame.getClassLoaderName()))
                .findFirst();
    }

    /** By the thread-local that they belong to. */
    IdentityHashMap<Object, List<LocalValue>> localValues() {
        IdentityHashMap<Object, List<LocalValue>> values = new IdentityHashMap<>();
        for (Thread thread : all) {
            for (WeakReference<?> entry : entries(thread)) {
                Object key = entry.get();
                Object value = RawFields.read(entry, "value");
                if (key != null && value != null) {
                    values.computeIfAbsent(key, _ -> new ArrayList<>())
                            .add(new LocalValue(value, thread == cellThread));
                }
            }
        }
        return values;
    }

    /**
     * A thread keeps the value of a collected thread-local until it happens to tidy up, though no code can read it.
     * Returns whether there was such a value.
     */
    boolean clearOrphanedValues() {
        boolean cleared = false;
        for (Thread thread : all) {
            for (WeakReference<?> entry : entries(thread)) {
                if (entry.refersTo(null) && RawFields.read(entry, "value") != null) {
                    RawFields.declaredBy(entry.getClass(), false).forEach(value -> value.clear(entry));
                    cleared = true;
                }
            }
        }
        return cleared;
    }

    private static List<WeakReference<?>> entries(Thread thread) {
        return Stream.of("threadLocals", "inheritableThreadLocals")
                .flatMap(name -> Stream.ofNullable(RawFields.read(thread, name)))
                .flatMap(map -> Stream.of((Object[]) requireNonNull(RawFields.read(map, "table"))))
                .filter(Objects::nonNull)
                .<WeakReference<?>>map(entry -> (WeakReference<?>) entry)
                .toList();
    }

    private static void addContained(Class<?> type, Object container, Set<Thread> found)
            throws ReflectiveOperationException {
        ((Stream<?>) type.getMethod("threads").invoke(container)).forEach(thread -> found.add((Thread) thread));
        for (Object child : ((Stream<?>) type.getMethod("children").invoke(container)).toList()) {
            addContained(type, child, found);
        }
    }
}
