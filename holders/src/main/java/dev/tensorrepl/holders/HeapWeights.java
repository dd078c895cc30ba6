package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.census.Landmark;
import dev.tensorrepl.holders.census.Share;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A census joined with the graph of its landmarks: which roots keep each share, by what paths, and what a cut frees. */
public final class HeapWeights {
    private final Census census;
    private final ObjectGraph graph;
    private final Map<Landmark, List<Edge>> children = new HashMap<>();

    /** Those whose value is a landmark, with the edges to these. */
    private final Map<Root, List<Edge>> roots = new LinkedHashMap<>();

    private final Map<Landmark, Set<Root>> rootsOfLandmark = new HashMap<>();
    private final Map<Share, Set<Root>> rootsOfShare = new HashMap<>();
    private final Map<Root, ReferencePath> starts = new HashMap<>();
    private final Map<Landmark, PathCursor> shortest = new HashMap<>();
    private final Map<Root, Map<Landmark, ReferencePath>> pathsByRoot = new HashMap<>();

    HeapWeights(Census census, ObjectGraph graph) {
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

    /** Empty for what only the smallest roots keep. Equal sets are mostly the same object. */
    public Set<Root> rootsOf(Share share) {
        return rootsOfShare.getOrDefault(share, Set.of());
    }

    /** Null for a landmark that no root refers to through others. */
    public @Nullable ReferencePath shortestPath(Landmark landmark) {
        PathCursor cursor = shortest.get(landmark);
        return cursor == null ? null : cursor.path();
    }

    /** Null if the root does not reach it. */
    public @Nullable ReferencePath path(Root root, Landmark landmark) {
        return pathsByRoot.computeIfAbsent(root, this::pathsFrom).get(landmark);
    }

    /** The shares that an object keeps, which must be a landmark. */
    public Set<Share> sharesOf(@Nullable Object object) {
        return shares(reach(Stream.ofNullable(census.landmarkOf(object)), Set.of(), Set.of()), Set.of());
    }

    /**
     * The shares that some roots and some other nodes would still keep.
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

    /** Each root's walk moves what it reaches from one set of roots to the next, so that there are few distinct sets. */
    private void findRoots() {
        roots.forEach((root, edges) -> {
            IdentityHashMap<Set<Root>, Set<Root>> grown = new IdentityHashMap<>();
            for (Landmark landmark : reach(edges.stream().map(this::landmarkAt), Set.of(), Set.of())) {
                Set<Root> before = rootsOfLandmark.getOrDefault(landmark, Set.of());
                rootsOfLandmark.put(landmark, grown.computeIfAbsent(before, _ -> union(before, Set.of(root))));
            }
        });
        for (Share share : census.shares()) {
            Set<Root> own = rootsOfLandmark.getOrDefault(share.holder, Set.of());
            rootsOfShare.put(share, share.splitFrom == null ? own : union(rootsOf(share.splitFrom), own));
        }
    }

    private static Set<Root> union(Set<Root> some, Set<Root> more) {
        if (some.containsAll(more)) {
            return some;
        }
        Set<Root> all = new LinkedHashSet<>(some);
        all.addAll(more);
        return all;
    }

    private void findShortestPaths() {
        roots.forEach(
                (root, edges) -> edges.forEach(edge -> shortest.putIfAbsent(landmarkAt(edge), start(root, edge))));
        for (Landmark landmark : census.landmarks()) {
            PathCursor cursor = shortest.get(landmark);
            for (Edge edge : cursor == null ? List.<Edge>of() : childrenOf(landmark)) {
                shortest.computeIfAbsent(
                        landmarkAt(edge), _ -> requireNonNull(cursor).along(edge, graph.model()));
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
                        .forEach(edge ->
                                direct.add(new Visit(landmarkAt(edge), visit.cursor.along(edge, graph.model()))));
                for (Landmark contact : visit.landmark.contacts()) {
                    Node node = graph.nodeOf(contact.object);
                    if (node != null && !paths.containsKey(contact)) {
                        indirect.add(new Visit(contact, PathCursor.at(node, visit.cursor.inside())));
                    }
                }
            }
        }
        return paths;
    }

    private PathCursor start(Root root, Edge edge) {
        return PathCursor.at(edge.source, starts.computeIfAbsent(root, ReferencePath::new))
                .along(edge, graph.model());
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
