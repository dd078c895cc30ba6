package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.census.Landmark;
import dev.tensorrepl.holders.census.Share;
import java.util.AbstractSet;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A census joined with the graph of its landmarks: which roots keep each share, by what paths, and what a cut frees. */
public final class RetainedSizes {
    /** Some of the numbered roots. Such sets are keys of maps and may be large, so the hash is computed once. */
    private static final class RootSet extends AbstractSet<Root> {
        private final List<Root> numbered;
        private final BitSet members;
        private final int hash;

        RootSet(List<Root> numbered, BitSet members) {
            this.numbered = numbered;
            this.members = members;
            this.hash = members.stream().map(i -> numbered.get(i).hashCode()).sum();
        }

        @Override
        public Iterator<Root> iterator() {
            return members.stream().mapToObj(numbered::get).iterator();
        }

        @Override
        public int size() {
            return members.cardinality();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return super.equals(other);
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }

    private final Census census;
    private final ObjectGraph graph;
    private final Map<Landmark, List<Edge>> children = new HashMap<>();

    /** The roots whose values are landmarks, with the edges to those. */
    private final Map<Root, List<Edge>> roots = new LinkedHashMap<>();

    private final Map<Share, RootSet> rootsOfShare = new HashMap<>();
    private final Map<Root, ReferencePath> starts = new HashMap<>();
    private final Map<Landmark, PathCursor> shortest = new HashMap<>();
    private final Map<Root, Map<Landmark, ReferencePath>> pathsByRoot = new HashMap<>();

    RetainedSizes(Census census, ObjectGraph graph) {
        this.census = census;
        this.graph = graph;
        for (Landmark landmark : census.landmarks()) {
            Node node = graph.nodeOf(landmark.object);
            children.put(landmark, node != null && landmark.isOpen() ? edgesToLandmarks(node) : List.of());
        }
        graph.roots().forEach((root, node) -> {
            List<Edge> edges = edgesToLandmarks(node);
            if (!edges.isEmpty()) {
                roots.put(root, edges);
            }
        });
        findShortestPaths();
        findRoots();
    }

    public Census census() {
        return census;
    }

    /** Returns no roots for what only the smallest ones keep. Equal sets are the same object, so they compare quickly. */
    public Set<Root> rootsOf(Share share) {
        return requireNonNull(rootsOfShare.get(share));
    }

    /** Returns null for a landmark that no root refers to through others. */
    public @Nullable ReferencePath shortestPath(Landmark landmark) {
        PathCursor cursor = shortest.get(landmark);
        return cursor == null ? null : cursor.path();
    }

    /** Returns null if the root does not reach the landmark. */
    public @Nullable ReferencePath path(Root root, Landmark landmark) {
        return pathsByRoot.computeIfAbsent(root, this::pathsFrom).get(landmark);
    }

    /** Returns the shares that an object keeps, which must be a landmark. */
    public Set<Share> sharesOf(int object) {
        return shares(reach(Stream.ofNullable(census.landmarkOf(object)), Set.of(), Set.of()), Set.of());
    }

    /**
     * Returns the shares that some roots and some other nodes would still keep.
     *
     * @param emptied containers that would lose their elements
     */
    public Set<Share> alive(Predicate<Root> from, Collection<Node> others, Set<Edge> cut, Set<Node> emptied) {
        Stream<Node> values = roots.entrySet().stream()
                .filter(root -> from.test(root.getKey()))
                .flatMap(root -> root.getValue().stream())
                .filter(edge -> !cut.contains(edge))
                .map(edge -> edge.target);
        Set<Landmark> empty = landmarks(emptied.stream()).collect(toSet());
        return shares(
                reach(
                        Stream.concat(Stream.of(census.rest()), landmarks(Stream.concat(values, others.stream()))),
                        cut,
                        empty),
                empty);
    }

    private Set<Share> shares(Set<Landmark> reached, Set<Landmark> emptied) {
        Set<Share> alive = new HashSet<>();
        for (Share share : census.shares()) {
            boolean held = reached.contains(share.holder)
                    && (share.equals(share.holder.own) || !emptied.contains(share.holder));
            if (held || alive.contains(share.splitFrom)) {
                alive.add(share);
            }
        }
        return alive;
    }

    private Set<Landmark> reach(Stream<Landmark> from, Set<Edge> cut, Set<Landmark> emptied) {
        Set<Landmark> reached = from.collect(toCollection(HashSet::new));
        Deque<Landmark> queue = new ArrayDeque<>(reached);
        while (!queue.isEmpty()) {
            graph.step();
            Landmark landmark = queue.remove();
            if (!emptied.contains(landmark)) {
                for (Edge edge : childrenOf(landmark)) {
                    if (!cut.contains(edge) && reached.add(landmarkAt(edge))) {
                        queue.add(landmarkAt(edge));
                    }
                }
                landmark.contacts().stream().filter(reached::add).forEach(queue::add);
            }
        }
        return reached;
    }

    /** All roots spread at once, as bits, since a walk for each would be quadratic where many threads share a pool. */
    private void findRoots() {
        List<Root> numbered = List.copyOf(roots.keySet());
        Map<Landmark, BitSet> reachedBy = new HashMap<>();
        Function<Landmark, BitSet> bits = landmark -> reachedBy.computeIfAbsent(landmark, _ -> new BitSet(0));
        SequencedSet<Landmark> changed = new LinkedHashSet<>();
        int number = 0;
        for (List<Edge> edges : roots.values()) {
            for (Edge edge : edges) {
                bits.apply(landmarkAt(edge)).set(number);
                changed.add(landmarkAt(edge));
            }
            number++;
        }
        while (!changed.isEmpty()) {
            graph.step();
            Landmark landmark = changed.removeFirst();
            Consumer<Landmark> spread = next -> {
                BitSet known = bits.apply(next);
                int before = known.cardinality();
                known.or(bits.apply(landmark));
                if (known.cardinality() > before) {
                    changed.add(next);
                }
            };
            landmark.contacts().forEach(spread);
            childrenOf(landmark).forEach(edge -> spread.accept(landmarkAt(edge)));
        }
        Map<BitSet, RootSet> distinct = new HashMap<>();
        for (Share share : census.shares()) {
            BitSet all = (BitSet) bits.apply(share.holder).clone();
            if (share.splitFrom != null) {
                all.or(requireNonNull(rootsOfShare.get(share.splitFrom)).members);
            }
            rootsOfShare.put(share, distinct.computeIfAbsent(all, _ -> new RootSet(numbered, all)));
        }
    }

    private void findShortestPaths() {
        roots.forEach(
                (root, edges) -> edges.forEach(edge -> shortest.putIfAbsent(landmarkAt(edge), start(root, edge))));
        for (Landmark landmark : census.landmarks()) {
            PathCursor cursor = shortest.get(landmark);
            for (Edge edge : cursor == null ? List.<Edge>of() : childrenOf(landmark)) {
                shortest.computeIfAbsent(
                        landmarkAt(edge), _ -> requireNonNull(cursor).along(edge, graph));
            }
        }
    }

    /** Ways through objects that are no landmarks cannot be written out, so they are taken last. */
    private Map<Landmark, ReferencePath> pathsFrom(Root root) {
        record Visit(Landmark landmark, PathCursor cursor) {}
        Map<Landmark, ReferencePath> paths = new HashMap<>();
        Deque<Visit> direct = new ArrayDeque<>();
        Deque<Visit> indirect = new ArrayDeque<>();
        roots.getOrDefault(root, List.of()).forEach(edge -> direct.add(new Visit(landmarkAt(edge), start(root, edge))));
        while (!direct.isEmpty() || !indirect.isEmpty()) {
            graph.step();
            Visit visit = (direct.isEmpty() ? indirect : direct).remove();
            if (paths.putIfAbsent(visit.landmark, visit.cursor.path()) == null) {
                childrenOf(visit.landmark)
                        .forEach(edge -> direct.add(new Visit(landmarkAt(edge), visit.cursor.along(edge, graph))));
                for (Landmark contact : visit.landmark.contacts()) {
                    Node node = graph.nodeOf(contact.object);
                    if (node != null && !paths.containsKey(contact)) {
                        indirect.add(new Visit(contact, PathCursor.at(node, visit.cursor.inside(graph))));
                    }
                }
            }
        }
        return paths;
    }

    private PathCursor start(Root root, Edge edge) {
        return PathCursor.at(edge.source, starts.computeIfAbsent(root, ReferencePath::new))
                .along(edge, graph);
    }

    private List<Edge> childrenOf(Landmark landmark) {
        return children.getOrDefault(landmark, List.of());
    }

    private List<Edge> edgesToLandmarks(Node node) {
        return node.edges().stream()
                .filter(edge -> census.landmarkOf(edge.target.object) != null)
                .toList();
    }

    private Landmark landmarkAt(Edge edge) {
        return requireNonNull(census.landmarkOf(edge.target.object));
    }

    private Stream<Landmark> landmarks(Stream<Node> nodes) {
        return nodes.flatMap(node -> Stream.ofNullable(census.landmarkOf(node.object)));
    }
}
