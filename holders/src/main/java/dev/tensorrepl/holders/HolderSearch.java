package dev.tensorrepl.holders;

import static java.util.Comparator.comparing;

import dev.tensorrepl.common.RawFields;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Fills a graph from the roots, going to the dearer ones only when it has to. */
public final class HolderSearch {
    /** How far to look. */
    public enum Effort {
        /** At the model's roots, the user's static fields, threads' tasks and the stacks of paused threads. */
        QUICK,
        /** Further, while some target has no holder. The other threads' stacks take a heap dump. */
        ONE_HOLDER,
        /** Also at the stack of every thread that is in the user's code. */
        EVERY_HOLDER
    }

    /**
     * What a search found.
     *
     * @param dropped the wanted targets that died during the search
     * @param caveats what could not be looked at, in sentences
     */
    public record Result(ObjectGraph graph, Effort effort, Set<Long> dropped, List<String> caveats) {}

    private final HeapModel model;
    private final ThreadPause pause;
    private final Threads threads;
    private final ObjectGraph graph;
    private final Map<Long, Root> taskRoots = new HashMap<>();

    /** The threads whose stacks have not been read. */
    private final List<Thread> unread;

    private final List<String> caveats = new ArrayList<>();

    private HolderSearch(HeapModel model, ThreadPause pause) {
        this.model = model;
        this.pause = pause;
        this.threads = new Threads(model);
        this.graph = new ObjectGraph(model, threads.localValues());
        this.unread = new ArrayList<>(threads.others());
    }

    /**
     * Looks for the holders of some targets, which were alive a moment ago.
     *
     * @param survivors collects garbage, and gives the targets that are still alive
     */
    public static Result run(
            HeapModel model, ThreadPause pause, Set<Long> wanted, Supplier<Set<Long>> survivors, Effort effort) {
        HolderSearch search = new HolderSearch(model, pause);
        Set<Long> dropped = new HashSet<>();
        if (!wanted.isEmpty()) {
            search.addUsualRoots();
        }
        if (effort != Effort.QUICK && !search.reaches(wanted)) {
            // A thread that was not paused may have dropped them, or moved them to where the search had been already.
            search = new HolderSearch(model, pause);
            search.addUsualRoots();
            dropped.addAll(wanted);
            dropped.removeAll(survivors.get());
            ObjectGraph graph = search.graph;
            dropped.removeIf(id -> graph.target(id) != null);
        }
        if (effort != Effort.QUICK && !wanted.isEmpty()) {
            search.lookFurther(
                    wanted.stream().filter(id -> !dropped.contains(id)).toList(), effort);
        }
        search.graph.prune();
        return new Result(search.graph, effort, dropped, List.copyOf(search.caveats));
    }

    /** The targets that one value keeps alive. */
    public static Set<Long> targetsOf(@Nullable Object value, HeapModel model) {
        ObjectGraph graph = new ObjectGraph(model, new Threads(model).localValues());
        graph.add(new Root(Root.Kind.OTHER, ""), value);
        graph.prune();
        return graph.reachable(_ -> true);
    }

    /**
     * A thread keeps the value of a collected thread-local until it happens to tidy up, though no code can read it.
     * This clears those values, and returns whether there were any.
     */
    public static boolean clearOrphanedThreadLocals(HeapModel model) {
        return new Threads(model).clearOrphanedValues();
    }

    private boolean reaches(Collection<Long> wanted) {
        return wanted.stream().allMatch(id -> graph.target(id) != null);
    }

    private void addUsualRoots() {
        model.forEachRoot(graph::add);
        addStatics(true);
        graph.add(new Root(Root.Kind.OTHER, "System.getProperties()"), System.getProperties());
        List<Runnable> last = new ArrayList<>();
        for (Thread thread : threads.others()) {
            Root task = new Root(Root.Kind.THREAD, Threads.name(thread));
            taskRoots.put(thread.threadId(), task);
            graph.add(task, thread);
            pause.stackOf(thread).ifPresent(stack -> {
                unread.removeIf(other -> other.threadId() == thread.threadId());
                graph.addStack(stackRoot(thread, "a local variable", stack.frame()), withoutTask(thread, stack), false);
                last.add(() -> graph.addStack(stackRoot(thread, "in use", stack.frame()), stack.passing(), true));
            });
        }
        last.forEach(Runnable::run);
    }

    /** The thread and its task are on its stack too, and have their paths already. */
    private List<Object> withoutTask(Thread thread, LiveStack stack) {
        Object task = Threads.task(thread);
        return stack.locals().stream()
                .filter(value -> !isSame(value, thread) && !isSame(value, task))
                .toList();
    }

    @SuppressWarnings("ReferenceEquality") // Their equals may be the user's code.
    private static boolean isSame(Object one, @Nullable Object other) {
        return one == other;
    }

    private void lookFurther(List<Long> wanted, Effort effort) {
        if (effort == Effort.EVERY_HOLDER || !reaches(wanted)) {
            addFromDump(unread.stream().filter(threads::isBusy).toList(), false);
        }
        if (!reaches(wanted)) {
            graph.enterPlumbing();
            addStatics(false);
        }
        if (!reaches(wanted) && caveats.isEmpty()) {
            addFromDump(
                    unread.stream().filter(thread -> !threads.isBusy(thread)).toList(), true);
        }
    }

    private void addStatics(boolean ofUser) {
        List<Class<?>> classes = model.loadedClasses().stream()
                .filter(type -> !type.isArray() && !type.isHidden() && threads.isUsers(type) == ofUser)
                .sorted(comparing(Class::getName))
                .toList();
        for (Class<?> type : classes) {
            for (RawFields.Ref ref : RawFields.declaredBy(type, true)) {
                Field field = ref.field();
                // An enum's constants are its fields already.
                Object value = field.isSynthetic() && type.isEnum() ? null : ref.get(type);
                if (value != null) {
                    String owner = model.nameOf(type).replaceAll("(^|\\$)\\d+(?=\\D)", "$1");
                    graph.add(new Root(owner.replace('$', '.') + "." + field.getName(), field), value);
                }
            }
        }
    }

    private void addFromDump(List<Thread> chosen, boolean withNativeCode) {
        Set<Long> ids = new HashSet<>(withNativeCode ? Set.of(HeapDump.NATIVE) : Set.of());
        chosen.forEach(thread -> ids.add(thread.threadId()));
        if (ids.isEmpty() || model.targetIdField().isEmpty()) {
            return;
        }
        Map<Long, Set<Long>> held;
        try {
            held = HeapDump.targetsByThread(ids, model);
        } catch (IOException e) {
            caveats.add("The stacks of running threads were not read, since a heap dump failed: " + e.getMessage());
            return;
        }
        graph.prune();
        for (Thread thread : chosen) {
            Set<Long> targets = new HashSet<>(held.getOrDefault(thread.threadId(), Set.of()));
            targets.removeAll(graph.reachable(root -> root.equals(taskRoots.get(thread.threadId()))));
            Root root = stackRoot(thread, "a local variable", threads.usersFrame(thread));
            targets.forEach(id -> graph.addDirectHold(root, id));
        }
        Root nativeCode = new Root(Root.Kind.OTHER, "native code");
        held.getOrDefault(HeapDump.NATIVE, Set.of()).forEach(id -> graph.addDirectHold(nativeCode, id));
    }

    private Root stackRoot(Thread thread, String what, @Nullable StackTraceElement frame) {
        String where = frame == null ? "" : "; the thread is in " + model.locate(frame);
        return new Root(Root.Kind.THREAD, Threads.name(thread), what + where, Object.class);
    }
}
