package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.census.ClassLayout;
import dev.tensorrepl.holders.census.Landmark;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A copy of the references between the objects that roots keep alive. While it lives, it keeps them alive too. */
public final class ObjectGraph {
    private static final int STEPS_BETWEEN_CHECKS = 1 << 12;

    /** What an object costs in the graph, with its edges, paths and holds. */
    private static final int BYTES_PER_NODE = 600;

    /** From an object of a library to those inside it. A path ends where the library begins. */
    private static final Description.Link INNER = new Description.Link("", Integer.MAX_VALUE);

    private final HeapModel model;
    private final Map<Object, List<Threads.LocalValue>> threadLocals;
    private final Map<Root, Node> roots = new LinkedHashMap<>();
    private final IdentityHashMap<Object, Node> nodes = new IdentityHashMap<>();
    private final Map<Long, Node> targets = new HashMap<>();
    private final Deque<Node> unread = new ArrayDeque<>();
    private final Map<Class<?>, Boolean> followed = new HashMap<>();
    private final @Nullable Census census;
    private final @Nullable OffHeap offHeap;
    private final long maxNodes;
    private boolean partial;
    private boolean entersPlumbing;
    private boolean takesOnlyNew;
    private int made;
    private int steps;
    private int searches;

    /**
     * @param census tells which objects are not worth copying
     * @param offHeap makes targets of native blocks too
     */
    ObjectGraph(
            HeapModel model,
            Map<Object, List<Threads.LocalValue>> threadLocals,
            @Nullable Census census,
            @Nullable OffHeap offHeap) {
        this.model = model;
        this.threadLocals = threadLocals;
        this.census = census;
        this.offHeap = offHeap;
        Runtime runtime = Runtime.getRuntime();
        this.maxNodes = (runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory()) / BYTES_PER_NODE;
    }

    /** Whether objects were left out because the heap had no room for their copies. */
    public boolean isPartial() {
        return partial;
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
    public Predicate<Node> upstream(Collection<Long> targetIds) {
        BitSet found = new BitSet(made);
        visitUpstream(targetIds, node -> found.set(node.index));
        return node -> found.get(node.index);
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

    /** Adds a root's value and all that it reaches. */
    void add(Root root, Object value, int index) {
        follow(rootNode(root), value, null, null, index);
        readAll();
    }

    /** Adds a root that counts as a holder only of what nothing else has reached so far. */
    void addPassing(Root root, List<Object> values) {
        takesOnlyNew = true;
        values.forEach(value -> add(root, value, Edge.ON_STACK));
        takesOnlyNew = false;
    }

    /** Adds an object and all that it reaches, with no root. */
    void addUnrooted(Object value) {
        follow(new Node(null, 0, made++), value, null, null, Edge.NO_INDEX);
        readAll();
    }

    /** Notes that a root holds a target by a way that cannot be followed here. */
    void addDirectHold(Root root, long id) {
        Node source = rootNode(root);
        source.add(new Edge(
                source, targets.computeIfAbsent(id, _ -> new Node(null, id, made++)), null, null, Edge.NO_INDEX));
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
        return roots.computeIfAbsent(root, _ -> new Node(null, 0, made++));
    }

    private void visitUpstream(Collection<Long> targetIds, Consumer<Node> visitor) {
        int search = newSearch();
        Deque<Node> queue = new ArrayDeque<>(targetIds.size());
        for (Long id : targetIds) {
            Node target = targets.get(id);
            if (target != null) {
                queue.add(target);
            }
        }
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
        Description description = describe(object);
        Landmark landmark = description != null || census == null ? null : census.landmarkOf(object);
        Optional<List<Object>> shortcut = landmark == null ? Optional.empty() : landmark.shortcut();
        if (landmark != null && shortcut.isPresent()) {
            abridge(node, landmark, shortcut.get());
        } else if (description != null) {
            node.described = true;
            node.summary = description.summary();
            follow(node, description.target(), null, null, Edge.NO_INDEX);
            description.references().forEach(to -> follow(node, to.value(), null, to.link(), Edge.NO_INDEX));
        } else if (object instanceof Object[] elements) {
            for (int i = 0; i < elements.length; i++) {
                follow(node, elements[i], null, null, i);
            }
        } else {
            for (RawFields.Ref ref : ClassLayout.of(object.getClass()).references) {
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

    private @Nullable Description describe(Object object) {
        OffHeap.Claim claim = offHeap == null ? null : offHeap.claimOf(object);
        return claim == null
                ? model.describe(object)
                : new Description(
                        claim.handle(),
                        claim.block(),
                        claim.inner().stream()
                                .map(inner -> new Description.Reference(INNER, inner))
                                .toList());
    }

    private void abridge(Node node, Landmark landmark, List<Object> targets) {
        node.abridged = true;
        landmark.contacts().forEach(contact -> follow(node, contact.object, null, null, Edge.INSIDE));
        // What one of them refers to is reached through that.
        Set<@Nullable Object> inner = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Object target : targets) {
            if (!inner.contains(target)) {
                follow(node, target, null, null, Edge.INSIDE);
            }
            ClassLayout.of(target.getClass()).references.forEach(ref -> inner.add(ref.get(target)));
        }
    }

    private void follow(
            Node source, @Nullable Object value, @Nullable Field field, Description.@Nullable Link link, int index) {
        step();
        if (value == null) {
            return;
        }
        long id = value instanceof NativeBlock block ? block.id : model.targetId(value);
        if (id == 0 && !isWorthANode(value)) {
            return;
        }
        Node node = id != 0 ? targets.get(id) : nodes.get(value);
        if (node != null && takesOnlyNew) {
            return;
        } else if (node == null && id != 0) {
            node = new Node(null, id, made++);
            targets.put(id, node);
        } else if (node == null) {
            node = new Node(value, 0, made++);
            nodes.put(value, node);
            unread.add(node);
        }
        source.add(new Edge(source, node, field, link, index));
    }

    private boolean isWorthANode(Object value) {
        boolean full = nodes.size() > maxNodes;
        boolean mayLeadOn = followed.computeIfAbsent(value.getClass(), this::isFollowed);
        if ((mayLeadOn && !full) || (census != null && census.landmarkOf(value) != null)) {
            return true;
        }
        partial |= mayLeadOn;
        return false;
    }

    private boolean isFollowed(Class<?> type) {
        if (type.isArray() || ThreadLocal.class.isAssignableFrom(type)) {
            return !type.isArray() || !type.componentType().isPrimitive();
        }
        boolean plain = type == String.class || (Number.class.isAssignableFrom(type) && Origin.isJdk(type));
        return !plain
                && !isShut(type, model, entersPlumbing)
                && !ClassLayout.of(type).references.isEmpty();
    }

    /** A pause has the stacks of the threads that wait in it, which are theirs and not its own. */
    static boolean isShut(Class<?> type, HeapModel model, boolean entersPlumbing) {
        return type == ThreadPause.class
                || (!entersPlumbing
                        && !type.isArray()
                        && !Origin.isJdk(type)
                        && model.originOf(type) == Origin.PLUMBING);
    }
}
