package dev.tensorrepl.holders;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.RawFields;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The threads of this process, virtual ones too, and their thread-local values. */
final class Threads {
    record LocalValue(Object value, boolean onUsersThread) {}

    private final List<Thread> all;
    private final HeapModel model;
    private final long usersThread;
    private @Nullable Set<String> usersClasses;

    Threads(HeapModel model) {
        this.model = model;
        this.usersThread = model.usersThread().threadId();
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

    /** Not the one that is looking, nor the one that runs what the user types. */
    List<Thread> others() {
        return all.stream()
                .filter(thread -> thread != Thread.currentThread() && thread.threadId() != usersThread)
                .toList();
    }

    static String name(Thread thread) {
        String name = thread.getName();
        return "thread " + (name.isEmpty() ? "#" + thread.threadId() : PlainText.quoted(PlainText.cut(name, 40)));
    }

    /** The others that are in the user's code. */
    List<Thread> busy() {
        return others().stream().filter(this::isBusy).toList();
    }

    boolean isBusy(Thread thread) {
        return usersFrame(thread) != null;
    }

    boolean isUsers(Class<?> type) {
        return !Origin.isJdk(type) && model.originOf(type) == Origin.USER;
    }

    /** The innermost frame of the user's code. */
    @Nullable
    StackTraceElement usersFrame(Thread thread) {
        return framesOutsideJdk(thread).filter(this::isUsers).findFirst().orElse(null);
    }

    /** Whether it is inside a call to code that is neither the user's nor the JDK's. */
    boolean isInLibraryCall(Thread thread) {
        return framesOutsideJdk(thread).limit(1).anyMatch(frame -> !isUsers(frame));
    }

    /** Whether it waits with no end in sight. */
    static boolean isParked(Thread thread) {
        return Origin.isJdk(thread.getClass())
                ? thread.getState() == Thread.State.WAITING
                : info(thread, 0).allMatch(info -> info.getThreadState() == Thread.State.WAITING);
    }

    /** What a platform thread was given to run. */
    static @Nullable Object task(Thread thread) {
        Object holder = RawFields.read(thread, "holder");
        return holder == null ? null : RawFields.read(holder, "task");
    }

    private boolean isUsers(StackTraceElement frame) {
        if (usersClasses == null) {
            usersClasses = model.loadedClasses().stream()
                    .filter(this::isUsers)
                    .map(Class::getName)
                    .collect(toSet());
        }
        return usersClasses.contains(frame.getClassName());
    }

    private static Stream<StackTraceElement> framesOutsideJdk(Thread thread) {
        Stream<StackTraceElement> frames = Origin.isJdk(thread.getClass())
                ? Stream.of(thread.getStackTrace())
                : info(thread, Integer.MAX_VALUE).flatMap(info -> Stream.of(info.getStackTrace()));
        return frames.filter(frame -> !Origin.isJdkModule(frame.getModuleName()));
    }

    /** For a subclass of {@link Thread}, whose own methods may be the user's code. */
    private static Stream<ThreadInfo> info(Thread thread, int frames) {
        return Stream.ofNullable(ManagementFactory.getThreadMXBean().getThreadInfo(thread.threadId(), frames));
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
                            .add(new LocalValue(value, thread.threadId() == usersThread));
                }
            }
        }
        return values;
    }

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
