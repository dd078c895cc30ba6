package dev.tensorrepl.magics.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.session.RawFields;
import dev.tensorrepl.tensor.Tensor;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The objects that roots keep alive, and the references between them. */
final class Graph {
    private static final int STEPS_BETWEEN_CHECKS = 1 << 12;

    /** Links that keep nothing alive, or that lead from one thread to all the others. */
    private static final Map<Class<?>, Set<String>> IGNORED = Map.of(
            Reference.class, Set.of("referent", "queue", "next", "discovered"),
            Thread.class, Set.of("threadLocals", "inheritableThreadLocals", "container"));

    private static final ClassValue<List<RawFields.Ref>> FIELDS = new ClassValue<>() {
        @Override
        protected List<RawFields.Ref> computeValue(Class<?> type) {
            if (Stream.of(Class.class, ClassLoader.class, ThreadGroup.class, String.class, Number.class)
                    .anyMatch(opaque -> opaque.isAssignableFrom(type) && (opaque != Number.class || isJdk(type)))) {
                return List.of();
            }
            List<RawFields.Ref> fields = new ArrayList<>();
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
                for (RawFields.Ref ref : RawFields.declaredBy(owner, false)) {
                    if (holds(type, ref.field())) {
                        fields.add(ref);
                    }
                }
            }
            return List.copyOf(fields);
        }
    };

    final List<Root> roots = new ArrayList<>();

    private final Allocator allocator;
    private final Map<Object, List<Threads.LocalValue>> threadLocals;
    private final Runnable checkInterrupt;
    private final IdentityHashMap<Object, Node> nodes = new IdentityHashMap<>();
    private final Map<Long, Node> buffers = new HashMap<>();
    private final Deque<Node> unread = new ArrayDeque<>();
    private boolean entersPlumbing;
    private int steps;
    private int searches;

    Graph(Allocator allocator, Map<Object, List<Threads.LocalValue>> threadLocals, Runnable checkInterrupt) {
        this.allocator = allocator;
        this.threadLocals = threadLocals;
        this.checkInterrupt = checkInterrupt;
    }

    static boolean isJdk(Class<?> type) {
        return type.getModule().isNamed();
    }

    /** The REPL's own classes, and the libraries and compiler that it is built on. */
    private static boolean isPlumbing(Class<?> type) {
        return Graph.class.getClassLoader().equals(type.getClassLoader())
                && !type.getName().startsWith(Tensor.class.getPackageName());
    }

    /** From now on, follows references through the REPL's own objects too. */
    void enterPlumbing() {
        entersPlumbing = true;
    }

    /** Adds a root and all that it reaches. */
    void add(Root root, @Nullable Object value) {
        roots.add(root);
        follow(root.node, value, null, Edge.NO_INDEX);
        while (!unread.isEmpty()) {
            read(unread.remove());
        }
    }

    /** Notes that a root holds a buffer by a way that cannot be followed here. */
    void addDirectHold(Root root, long address) {
        root.node.link(buffer(address), null, Edge.NO_INDEX);
    }

    boolean reaches(long address) {
        return buffers.containsKey(address);
    }

    /** Marks the nodes from which a buffer can be reached. Searches pass no others. */
    void prune() {
        upstream(buffers.keySet(), node -> node.leadsToBuffer = true);
    }

    /** Visits the nodes from which some buffers can be reached. */
    void upstream(Collection<Long> addresses, Consumer<Node> visitor) {
        int search = newSearch();
        Deque<Node> queue = new ArrayDeque<>(addresses.stream()
                .flatMap(address -> Stream.ofNullable(buffers.get(address)))
                .toList());
        while (!queue.isEmpty()) {
            Node node = queue.remove();
            visitor.accept(node);
            for (Edge edge = node.firstIn; edge != null; edge = edge.nextIn) {
                step();
                if (edge.source.visit != search) {
                    edge.source.visit = search;
                    queue.add(edge.source);
                }
            }
        }
    }

    /** The addresses of the buffers that some roots reach without certain edges. */
    Set<Long> reachable(Collection<Root> from, Set<Edge> without) {
        return reachableFrom(from.stream().map(root -> root.node).toList(), without);
    }

    Set<Long> reachableFrom(Collection<Node> from, Set<Edge> without) {
        int search = newSearch();
        Set<Long> found = new HashSet<>();
        Deque<Node> queue = new ArrayDeque<>(from);
        while (!queue.isEmpty()) {
            Node node = queue.remove();
            if (node.address != 0) {
                found.add(node.address);
            }
            for (Edge edge = node.firstOut; edge != null; edge = edge.nextOut) {
                step();
                if (edge.target.leadsToBuffer && edge.target.visit != search && !without.contains(edge)) {
                    edge.target.visit = search;
                    queue.add(edge.target);
                }
            }
        }
        return found;
    }

    /** A mark for {@link Node#visit}. */
    int newSearch() {
        return ++searches;
    }

    /** Lets Ctrl-C in. */
    void step() {
        if (++steps % STEPS_BETWEEN_CHECKS == 0) {
            checkInterrupt.run();
        }
    }

    private void read(Node node) {
        Object object = requireNonNull(node.object);
        if (object instanceof Object[] elements) {
            for (int i = 0; i < elements.length; i++) {
                follow(node, elements[i], null, i);
            }
            return;
        }
        for (RawFields.Ref ref : FIELDS.get(object.getClass())) {
            follow(node, ref.get(object), ref.field(), Edge.NO_INDEX);
        }
        if (object instanceof ThreadLocal<?>) {
            for (Threads.LocalValue local : threadLocals.getOrDefault(object, List.of())) {
                follow(node, local.value(), null, local.onCellThread() ? Edge.ON_CELL_THREAD : Edge.ON_OTHER_THREAD);
            }
        }
    }

    private void follow(Node source, @Nullable Object value, @Nullable Field field, int index) {
        step();
        if (value instanceof Buffer buffer) {
            if (buffer.allocator().equals(allocator) && buffer.size() > 0 && !buffer.isClosed()) {
                source.link(buffer(buffer.address()), field, index);
            }
        } else if (value != null && mayHold(value)) {
            Node target = nodes.get(value);
            if (target == null) {
                target = new Node(value);
                nodes.put(value, target);
                unread.add(target);
            }
            source.link(target, field, index);
        }
    }

    private boolean mayHold(Object value) {
        Class<?> type = value.getClass();
        return value instanceof Object[]
                || value instanceof Tensor
                || value instanceof ThreadLocal<?>
                || ((entersPlumbing || !isPlumbing(type)) && !FIELDS.get(type).isEmpty());
    }

    private Node buffer(long address) {
        return buffers.computeIfAbsent(address, _ -> {
            Node node = new Node(null);
            node.address = address;
            return node;
        });
    }

    private static boolean holds(Class<?> type, Field field) {
        if (Lineages.isInternal(type)) {
            return Lineages.mayLeadToBuffer(field);
        }
        boolean soft =
                SoftReference.class.isAssignableFrom(type) && field.getName().equals("referent");
        return soft
                || !IGNORED.getOrDefault(field.getDeclaringClass(), Set.of()).contains(field.getName());
    }
}
