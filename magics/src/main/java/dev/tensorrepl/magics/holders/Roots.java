package dev.tensorrepl.magics.holders;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.session.Agent;
import dev.tensorrepl.session.Location;
import dev.tensorrepl.session.RawFields;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.Variable;
import dev.tensorrepl.session.Wrappers;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Backends;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fills a graph from the roots, going to the dearer ones only when it has to. */
final class Roots {
    private final Session session;
    private final Backend backend;
    private final Threads threads;
    private final Graph graph;
    private final Map<Long, Root> threadRoots = new HashMap<>();
    private final List<String> caveats = new ArrayList<>();

    Roots(Session session, Allocator allocator) {
        this.session = session;
        this.backend = Backends.named(allocator.device());
        this.threads = new Threads(session.cellThread());
        this.graph = new Graph(allocator, threads.localValues(), session::checkInterrupt);
    }

    /** What could not be looked at. */
    List<String> caveats() {
        return caveats;
    }

    /** The graph from one value alone. */
    Graph from(Root root, @Nullable Object value) {
        graph.add(root, value);
        graph.prune();
        return graph;
    }

    /** @param addresses the buffers for which a holder is wanted */
    Graph search(List<Long> addresses, Holders.Effort effort) {
        if (addresses.isEmpty()) {
            return graph;
        }
        Set<Long> busy = effort == Holders.Effort.QUICK ? Set.of() : busyThreads();
        // A dump taken before the graph is built does not have to include it.
        Map<Long, Set<Long>> stacks = effort == Holders.Effort.EVERY_HOLDER ? readStacks(busy) : Map.of();
        addUsualRoots();
        addStacks(stacks);
        BooleanSupplier unexplained =
                () -> effort != Holders.Effort.QUICK && !addresses.stream().allMatch(graph::reaches);
        if (effort == Holders.Effort.ONE_HOLDER && unexplained.getAsBoolean()) {
            addStacks(readStacks(busy));
        }
        if (unexplained.getAsBoolean()) {
            graph.enterPlumbing();
            addStatics(type -> !isUsers(type));
        }
        if (unexplained.getAsBoolean() && caveats.isEmpty()) {
            addStacks(readStacks(threadRoots.keySet().stream()
                    .filter(id -> !busy.contains(id))
                    .collect(toSet())));
        }
        graph.prune();
        return graph;
    }

    private void addUsualRoots() {
        for (Variable variable : session.variables()) {
            boolean fleeting = variable.isResult() && !session.keepsResults();
            Root root = new Root(
                    fleeting ? Root.Kind.FLEETING_RESULT : Root.Kind.VARIABLE,
                    variable.name(),
                    variable.declaredClass(),
                    null);
            root.listsTensors = variable.type().matches("(Array)?List<Tensor>");
            if (variable.isResult()) {
                root.remark = fleeting ? "a result, until the next Java cell ends" : "a result, kept by history=all";
            }
            graph.add(root, variable.value());
        }
        addStatics(Roots::isUsers);
        backend.workspaces().forEach((name, buffer) -> graph.add(new Root(Root.Kind.WORKSPACE, name), buffer));
        graph.add(new Root(Root.Kind.OTHER, "System.getProperties()"), System.getProperties());
        for (Thread thread : threads.others()) {
            addThread(thread.threadId(), new Root(Root.Kind.THREAD, Threads.name(thread)), thread);
        }
        addThread(HeapDump.NATIVE, new Root(Root.Kind.OTHER, "native code"), null);
    }

    private void addThread(long id, Root root, @Nullable Thread thread) {
        threadRoots.put(id, root);
        graph.add(root, thread);
    }

    private void addStatics(Predicate<Class<?>> chosen) {
        Class<?>[] loaded = Agent.instrumentation()
                .map(agent -> agent.getAllLoadedClasses())
                .orElse(new Class<?>[0]);
        List<Class<?>> classes = Stream.of(loaded)
                .filter(type -> !type.isArray() && !type.isHidden() && chosen.test(type) && !Wrappers.isSlot(type))
                .sorted(comparing(Class::getName))
                .toList();
        for (Class<?> type : classes) {
            for (RawFields.Ref ref : RawFields.declaredBy(type, true)) {
                Field field = ref.field();
                // An enum's constants are its fields already.
                Object value = field.isSynthetic() && type.isEnum() ? null : ref.get(type);
                if (value != null) {
                    String name = Wrappers.hide(type.getName())
                                    .replaceAll("(^|\\$)\\d+(?=\\D)", "$1")
                                    .replace('$', '.') + "." + field.getName();
                    graph.add(new Root(Root.Kind.STATIC, name, field.getType(), field), value);
                }
            }
        }
    }

    /** The ids of the threads that are in the user's code. */
    private Set<Long> busyThreads() {
        return threads.others().stream()
                .filter(thread ->
                        Threads.usersFrame(thread, session.classLoader()).isPresent())
                .map(Thread::threadId)
                .collect(toSet());
    }

    private Map<Long, Set<Long>> readStacks(Set<Long> threadIds) {
        try {
            return threadIds.isEmpty() ? Map.of() : HeapDump.buffersByThread(threadIds, session::checkInterrupt);
        } catch (IOException e) {
            caveats.add("The stacks of running threads were not read, since a heap dump failed: " + e.getMessage());
            return Map.of();
        }
    }

    private void addStacks(Map<Long, Set<Long>> held) {
        if (held.isEmpty()) {
            return;
        }
        graph.prune();
        held.forEach((id, addresses) -> {
            Root root = requireNonNull(threadRoots.get(id));
            addresses.removeAll(graph.reachable(List.of(root), Set.of()));
            addresses.forEach(address -> graph.addDirectHold(root, address));
        });
        for (Thread thread : threads.others()) {
            if (!held.getOrDefault(thread.threadId(), Set.of()).isEmpty()) {
                requireNonNull(threadRoots.get(thread.threadId())).remark = "a local variable"
                        + Threads.usersFrame(thread, session.classLoader())
                                .map(this::where)
                                .orElse("");
            }
        }
    }

    private String where(StackTraceElement frame) {
        Location location = session.locate(frame);
        return "; the thread is in "
                + (location != null ? location : frame.getClassName() + "." + frame.getMethodName());
    }

    /** Declared in a cell, or by a library that the user added. */
    private static boolean isUsers(Class<?> type) {
        return !Graph.isJdk(type)
                && type.getClassLoader() != null
                && !type.getClassLoader().equals(Roots.class.getClassLoader());
    }
}
