package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawFields;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A copy of the references between the objects that roots keep alive. While it lives, it keeps them alive too. */
public final class ObjectGraph {
    private static final int STEPS_BETWEEN_CHECKS = 1 << 12;

    /** Links that keep nothing alive, or that lead from one thread to all the others. */
    private static final Map<Class<?>, Set<String>> IGNORED = Map.of(
            Reference.class, Set.of("referent", "queue", "next", "discovered"),
            Thread.class, Set.of("threadLocals", "inheritableThreadLocals", "container"));

    /** A pause has the stacks of the threads that wait in it, which are theirs and not its own. */
    private static final List<Class<?>> OPAQUE =
            List.of(Class.class, ClassLoader.class, ThreadGroup.class, String.class, ThreadPause.class);

    private static final ClassValue<List<RawFields.Ref>> FIELDS = new ClassValue<>() {
        @Override
        protected List<RawFields.Ref> computeValue(Class<?> type) {
            if (OPAQUE.stream().anyMatch(opaque -> opaque.isAssignableFrom(type))
                    || (Number.class.isAssignableFrom(type) && Origin.isJdk(type))) {
                return List.of();
            }
            List<RawFields.Ref> fields = new ArrayList<>();
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
                RawFields.declaredBy(owner, false).stream()
                        .filter(ref -> mayHold(type, ref.field()))
                        .forEach(fields::add);
            }
            return List.copyOf(fields);
        }
    };

    private final HeapModel model;
    private final Map<Object, List<Threads.LocalValue>> threadLocals;
    private final Map<Root, Node> roots = new LinkedHashMap<>();
    private final IdentityHashMap<Object, Node> nodes = new IdentityHashMap<>();
    private final Map<Long, Node> targets = new HashMap<>();
    private final Deque<Node> unread = new ArrayDeque<>();
    private final Map<Class<?>, Boolean> followed = new HashMap<>();
    private boolean entersPlumbing;
    private boolean takesOnlyNew;
    private int steps;
    private int searches;

    ObjectGraph(HeapModel model, Map<Object, List<Threads.LocalValue>> threadLocals) {
        this.model = model;
        this.threadLocals = threadLocals;
    }

    public HeapModel model() {
        return model;
    }

    /** Each with the node whose edges lead to what it refers to. */
    public Map<Root, Node> roots() {
        return Collections.unmodifiableMap(roots);
    }

    /** Null for an object that was not reached, or that can hold nothing. */
    public @Nullable Node nodeOf(@Nullable Object object) {
        return nodes.get(object);
    }

    public @Nullable Node target(long id) {
        return targets.get(id);
    }

    /** The nodes from which some targets can be reached. */
    public Set<Node> upstream(Collection<Long> targetIds) {
        Set<Node> found = new HashSet<>();
        visitUpstream(targetIds, found::add);
        return found;
    }

    /** The targets that some roots reach. */
    public Set<Long> reachable(Predicate<Root> from) {
        return reachable(from, List.of(), Set.of());
    }

    /** The targets that some roots and some other nodes would still reach if certain references were cut. */
    public Set<Long> reachable(Predicate<Root> from, Collection<Node> others, Set<Edge> cut) {
        int search = newSearch();
        Set<Long> found = new HashSet<>();
        Deque<Node> queue = new ArrayDeque<>(others);
        roots.forEach((root, node) -> {
            if (from.test(root)) {
                queue.add(node);
            }
        });
        while (!queue.isEmpty()) {
            Node node = queue.remove();
            if (node.targetId != 0) {
                found.add(node.targetId);
            }
            for (Edge edge = node.firstOut; edge != null; edge = edge.nextOut) {
                step();
                if (edge.target.leadsToTarget && edge.target.visit != search && !cut.contains(edge)) {
                    edge.target.visit = search;
                    queue.add(edge.target);
                }
            }
        }
        return found;
    }

    /** From now on, follows references through plumbing too. */
    void enterPlumbing() {
        entersPlumbing = true;
        followed.clear();
    }

    /** Adds a root and all that it reaches. */
    void add(Root root, @Nullable Object value) {
        follow(rootNode(root), value, null, null, Edge.NO_INDEX);
        readAll();
    }

    /** @param onlyNew whether the root counts as a holder only of what nothing else has reached so far */
    void addStack(Root root, List<Object> values, boolean onlyNew) {
        takesOnlyNew = onlyNew;
        values.forEach(value -> follow(rootNode(root), value, null, null, Edge.ON_STACK));
        readAll();
        takesOnlyNew = false;
    }

    /** Notes that a root holds a target by a way that cannot be followed here. */
    void addDirectHold(Root root, long id) {
        Node source = rootNode(root);
        source.add(new Edge(source, targets.computeIfAbsent(id, _ -> new Node(null, id)), null, null, Edge.NO_INDEX));
    }

    /** Marks the nodes from which a target can be reached. Searches pass no others. */
    void prune() {
        visitUpstream(targets.keySet(), node -> node.leadsToTarget = true);
    }

    /** A mark for {@link Node#visit}. */
    int newSearch() {
        return ++searches;
    }

    /** Lets Ctrl-C in. */
    void step() {
        if (++steps % STEPS_BETWEEN_CHECKS == 0) {
            model.checkInterrupt();
        }
    }

    private Node rootNode(Root root) {
        return roots.computeIfAbsent(root, _ -> new Node(null, 0));
    }

    private void visitUpstream(Collection<Long> targetIds, Consumer<Node> visitor) {
        int search = newSearch();
        Deque<Node> queue = new ArrayDeque<>(targetIds.stream()
                .flatMap(id -> Stream.ofNullable(targets.get(id)))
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

    private void readAll() {
        while (!unread.isEmpty()) {
            read(unread.remove());
        }
    }

    private void read(Node node) {
        Object object = requireNonNull(node.object);
        Description description = model.describe(object);
        if (description != null) {
            node.described = true;
            node.summary = description.summary();
            follow(node, description.target(), null, null, Edge.NO_INDEX);
            description.references().forEach(to -> follow(node, to.value(), null, to.link(), Edge.NO_INDEX));
        } else if (object instanceof Object[] elements) {
            for (int i = 0; i < elements.length; i++) {
                follow(node, elements[i], null, null, i);
            }
        } else {
            for (RawFields.Ref ref : FIELDS.get(object.getClass())) {
                follow(node, ref.get(object), ref.field(), null, Edge.NO_INDEX);
            }
        }
        if (object instanceof ThreadLocal<?>) {
            for (Threads.LocalValue local : threadLocals.getOrDefault(object, List.of())) {
                int kind = local.onUsersThread() ? Edge.THREAD_LOCAL : Edge.THREAD_LOCAL_ELSEWHERE;
                follow(node, local.value(), null, null, kind);
            }
        }
    }

    private void follow(
            Node source, @Nullable Object value, @Nullable Field field, Description.@Nullable Link link, int index) {
        step();
        long id = value == null ? 0 : model.targetId(value);
        if (value == null || (id == 0 && !followed.computeIfAbsent(value.getClass(), this::isFollowed))) {
            return;
        }
        Node node = id != 0 ? targets.get(id) : nodes.get(value);
        if (node != null && takesOnlyNew) {
            return;
        } else if (node == null && id != 0) {
            node = new Node(null, id);
            targets.put(id, node);
        } else if (node == null) {
            node = new Node(value, 0);
            nodes.put(value, node);
            unread.add(node);
        }
        source.add(new Edge(source, node, field, link, index));
    }

    private boolean isFollowed(Class<?> type) {
        if (type.isArray() || ThreadLocal.class.isAssignableFrom(type)) {
            return !type.isArray() || !type.componentType().isPrimitive();
        }
        boolean shut = !entersPlumbing && !Origin.isJdk(type) && model.originOf(type) == Origin.PLUMBING;
        return !shut && !FIELDS.get(type).isEmpty();
    }

    private static boolean mayHold(Class<?> owner, Field field) {
        Class<?> type = field.getType();
        if (type == String.class || (type.isArray() && type.componentType().isPrimitive())) {
            return false;
        }
        boolean soft =
                SoftReference.class.isAssignableFrom(owner) && field.getName().equals("referent");
        return soft
                || !IGNORED.getOrDefault(field.getDeclaringClass(), Set.of()).contains(field.getName());
    }
}
