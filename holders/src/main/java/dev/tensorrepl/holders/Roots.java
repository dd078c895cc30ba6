package dev.tensorrepl.holders;

import static java.util.Comparator.comparing;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The values at which a search starts, gathered before any is followed. */
final class Roots {
    /** @param onStack whether the value is a local variable, which has no name */
    record Start(Root root, Object value, boolean onStack) {}

    final List<Start> starts = new ArrayList<>();

    /** What paused threads are working on. It counts as held only where nothing else holds it. */
    final Map<Root, List<Object>> passing = new LinkedHashMap<>();

    /** Of the threads' tasks, by thread id. */
    final Map<Long, Root> ofTasks = new HashMap<>();

    /** The threads whose stacks have not been read. */
    final List<Thread> unread = new ArrayList<>();

    private final HeapModel model;
    private final Threads threads;

    Roots(HeapModel model, Threads threads) {
        this.model = model;
        this.threads = threads;
    }

    /** The model's own, the user's static fields, system properties and threads. */
    Roots addUsual(ThreadPause pause) {
        model.forEachRoot(this::add);
        addStatics(threads::isUsers);
        add(new Root(Root.Kind.OTHER, "System.getProperties()"), System.getProperties());
        for (Thread thread : threads.others()) {
            Root task = new Root(Root.Kind.THREAD, Threads.name(thread));
            ofTasks.put(thread.threadId(), task);
            add(task, thread);
            pause.stackOf(thread).ifPresentOrElse(stack -> addStack(thread, stack), () -> unread.add(thread));
        }
        return this;
    }

    Roots addStatics(Predicate<Class<?>> chosen) {
        List<Class<?>> classes = model.loadedClasses().stream()
                .filter(type -> !type.isArray() && !type.isHidden() && chosen.test(type))
                .sorted(comparing(Class::getName))
                .toList();
        for (Class<?> type : classes) {
            String owner = null;
            for (RawFields.Ref ref : RawFields.declaredBy(type, true)) {
                Field field = ref.field();
                // An enum's constants are its fields already.
                Object value = field.isSynthetic() && type.isEnum() ? null : ref.get(type);
                if (value != null) {
                    owner = owner != null
                            ? owner
                            : model.nameOf(type)
                                    .replaceAll("(^|\\$)\\d+(?=\\D)", "$1")
                                    .replace('$', '.');
                    add(new Root(owner + "." + field.getName(), field), value);
                }
            }
        }
        return this;
    }

    void add(Root root, @Nullable Object value) {
        if (value != null) {
            starts.add(new Start(root, value, false));
        }
    }

    Root ofStack(Thread thread, String what, @Nullable StackTraceElement frame) {
        String where = frame == null ? "" : "; the thread is in " + model.locate(frame);
        return new Root(Root.Kind.THREAD, Threads.name(thread), what + where, Object.class);
    }

    void addTo(ObjectGraph graph) {
        starts.forEach(start -> graph.add(start.root, start.value, start.onStack ? Edge.ON_STACK : Edge.NO_INDEX));
        passing.forEach(graph::addPassing);
    }

    /** @param focus an object to tell apart, though it is no root */
    Census takeCensus(Map<Object, List<Threads.LocalValue>> threadLocals, boolean withOffHeap, @Nullable Object focus) {
        List<Object> named = new ArrayList<>();
        List<Object> others = new ArrayList<>();
        for (Start start : starts) {
            (start.root.isVariable() || start.root.kind() == Root.Kind.NAMED ? named : others).add(start.value);
        }
        Optional.ofNullable(focus).ifPresent(named::add);
        return Census.take(named, others, new Census.Rules() {
            @Override
            public boolean skips(Class<?> type) {
                return ObjectGraph.isShut(type, model, false);
            }

            @Override
            public boolean mayBeTarget(Class<?> type) {
                return model.mayBeTarget(type) || (withOffHeap && OffHeap.knows(type));
            }

            @Override
            public List<Object> valuesOf(Object threadLocal) {
                return threadLocals.getOrDefault(threadLocal, List.of()).stream()
                        .map(Threads.LocalValue::value)
                        .toList();
            }

            @Override
            public void checkInterrupt() {
                model.checkInterrupt();
            }
        });
    }

    /** The thread and its task are on its stack too, and have their paths already. */
    @SuppressWarnings("ReferenceEquality") // Their equals may be the user's code.
    private void addStack(Thread thread, LiveStack stack) {
        Object task = Threads.task(thread);
        Root locals = ofStack(thread, "a local variable", stack.frame());
        stack.locals().stream()
                .filter(value -> value != thread && value != task)
                .forEach(value -> starts.add(new Start(locals, value, true)));
        passing.put(ofStack(thread, "in use", stack.frame()), stack.passing());
    }
}
