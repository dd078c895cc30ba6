package dev.tensorrepl.magics.holders;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Policy;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who holds each allocated block of a device, at one moment. While this object lives it holds them too. */
public final class Holders {
    /** How far to look. The stacks of threads take a heap dump, which costs seconds. */
    public enum Effort {
        /** At variables, the user's static fields and threads' tasks. */
        QUICK,
        /** Further, while some buffer has no holder. */
        ONE_HOLDER,
        /** Also at the stacks of the user's threads, whenever there are any. */
        EVERY_HOLDER
    }

    final Graph graph;
    final Policy policy;
    final Effort effort;
    final Lineages lineages;

    private final Capture snapshot;
    private final List<String> caveats;
    private final Map<Long, List<Hold>> holds = new HashMap<>();

    private Holders(Session session, Allocator allocator, Effort effort) {
        this.effort = effort;
        this.policy = allocator.policy();
        this.snapshot = allocator.capture();
        Roots roots = new Roots(session, allocator);
        this.graph = roots.search(
                snapshot.blocks()
                        .filter(BlockInfo::owned)
                        .map(BlockInfo::address)
                        .toList(),
                effort);
        this.caveats = roots.caveats();
        this.lineages = new Lineages(graph);
        graph.roots.stream().filter(root -> root.node.leadsToBuffer).forEach(this::trace);
    }

    /** Collects dead buffers first, unless the effort is {@code QUICK}. */
    public static Holders find(Session session, Allocator allocator, Effort effort) {
        if (effort != Effort.QUICK) {
            collect(session, allocator);
        }
        return afterCollecting(session, allocator, effort);
    }

    /** For a caller that has just collected. */
    public static Holders afterCollecting(Session session, Allocator allocator, Effort effort) {
        return new Holders(session, allocator, effort);
    }

    /** Frees every buffer that no code can get at any more. */
    public static void collect(Session session, Allocator allocator) {
        do {
            allocator.collect();
        } while (new Threads(session.cellThread()).clearOrphanedValues());
    }

    /** The addresses of the buffers that a value keeps alive. */
    public static Set<Long> buffersOf(@Nullable Object value, Session session, Allocator allocator) {
        Root root = new Root(Root.Kind.OTHER, "");
        return new Roots(session, allocator).from(root, value).reachable(List.of(root), Set.of());
    }

    public Capture capture() {
        return snapshot;
    }

    String deviceAsCode() {
        return snapshot.device().replaceAll(":(.*)", "($1)");
    }

    /** Sentences on what could not be looked at. */
    public List<String> caveats() {
        return caveats;
    }

    /**
     * The paths that keep some blocks, like ones merged, and those through autograd graphs last. Where a root has
     * several graphs that share a step, only the first is named.
     */
    public List<String> paths(List<BlockInfo> blocks) {
        return pathsThen(
                blocks,
                holds(blocks).filter(hold -> hold.via() == Hold.Via.GRAPH).map(Hold::route));
    }

    /** The same with every graph, which costs a search. */
    List<String> allPaths(List<BlockInfo> blocks) {
        boolean inGraphs = holds(blocks).anyMatch(hold -> hold.via() == Hold.Via.GRAPH);
        return pathsThen(
                blocks,
                inGraphs
                        ? lineages.keeping(blocks).stream()
                                .filter(owner -> !owner.tensor().isLeaf())
                                .map(Lineages.Owner::toGraph)
                        : Stream.empty());
    }

    /** Such as {@code FLOAT32[3, 4]}. */
    public static String describe(Tensor tensor) {
        return tensor.dtype() + Arrays.toString(tensor.shape());
    }

    /** Such as {@code FLOAT32[3, 4]} if all tensors on some blocks are alike, and else nothing. */
    public String tensors(List<BlockInfo> blocks) {
        List<Tensor> unlike = new ArrayList<>();
        holds(blocks).forEach(hold -> {
            if (hold.tensor() != null && unlike.size() < 3 && !hasAlike(unlike, hold.tensor())) {
                unlike.add(hold.tensor());
            }
        });
        List<String> kinds = unlike.stream().map(Holders::describe).toList();
        if (blocks.size() == 1 && kinds.size() > 1) {
            return kinds.get(0) + ", " + kinds.get(1) + (kinds.size() > 2 ? ", ..." : "");
        }
        return kinds.size() == 1 ? kinds.getFirst() : "";
    }

    /** The buffers at or below a path that a report has shown. */
    public Set<Long> buffersAt(String path) {
        Pattern below = Pattern.compile(Pattern.quote(path) + "([\\[. (].*)?");
        return holds.entrySet().stream()
                .filter(held -> held.getValue().stream()
                        .anyMatch(hold -> below.matcher(hold.route().toString()).matches()))
                .map(Map.Entry::getKey)
                .collect(toSet());
    }

    /**
     * The bytes of the blocks that a variable reaches.
     *
     * @param alone those that nothing else holds
     */
    public record Share(long alone, long shared) {
        public Share plus(Share other) {
            return new Share(alone + other.alone, shared + other.shared);
        }
    }

    /** By name, for the variables that reach any block. */
    public Map<String, Share> shares() {
        Map<String, Share> shares = new HashMap<>();
        snapshot.allocatedBlocks().forEach(block -> {
            Set<Root> roots = roots(block);
            boolean alone = roots.size() == 1 && !block.userLocked();
            Share share = alone ? new Share(block.size(), 0) : new Share(0, block.size());
            roots.stream().filter(Root::isVariable).forEach(root -> shares.merge(root.name, share, Share::plus));
        });
        return shares;
    }

    /** The addresses of the buffers that any of these variables reaches. */
    public Set<Long> buffersOfVariables(Collection<String> names) {
        return graph.reachable(
                graph.roots.stream()
                        .filter(root -> root.isVariable() && names.contains(root.name))
                        .toList(),
                Set.of());
    }

    /** The results that {@code %del} releases along with these variables, since they share a buffer with one. */
    public List<String> resultsSharingWith(Collection<String> names) {
        List<Root> results = graph.roots.stream()
                .filter(root -> root.kind == Root.Kind.FLEETING_RESULT && !names.contains(root.name))
                .toList();
        Set<Long> buffers = results.isEmpty() ? Set.of() : buffersOfVariables(names);
        return results.stream()
                .filter(root -> !Collections.disjoint(buffers, graph.reachable(List.of(root), Set.of())))
                .map(root -> root.name)
                .toList();
    }

    List<Hold> holds(BlockInfo block) {
        return block.owned() ? holds.getOrDefault(block.address(), List.of()) : List.of();
    }

    Stream<Hold> holds(List<BlockInfo> blocks) {
        return blocks.stream().mapMulti((block, out) -> holds(block).forEach(out));
    }

    Set<Root> roots(BlockInfo block) {
        Set<Root> roots = HashSet.newHashSet(1);
        holds(block).forEach(hold -> roots.add(hold.root()));
        return roots;
    }

    /** Breadth first, for the shortest route to each object, and from there to each tensor that it refers to. */
    private void trace(Root root) {
        int search = graph.newSearch();
        Deque<Trail> queue = new ArrayDeque<>(List.of(Trail.at(root.node, new Route(root))));
        while (!queue.isEmpty()) {
            Trail trail = queue.remove();
            for (Edge edge = trail.node().firstOut; edge != null; edge = edge.nextOut) {
                graph.step();
                Node target = edge.target;
                if (!target.leadsToBuffer) {
                    continue;
                }
                if (target.object instanceof Tensor tensor) {
                    Route route = trail.along(edge).route();
                    Lineages.bufferOf(target)
                            .ifPresent(buffer -> add(buffer, new Hold(route, tensor, Hold.Via.REFERENCE)));
                    lineages.enter(route, target);
                } else if (target.address != 0) {
                    add(target, new Hold(trail.along(edge).route(), null, Hold.Via.REFERENCE));
                } else if (target.visit != search) {
                    target.visit = search;
                    queue.add(trail.along(edge));
                }
            }
        }
        lineages.follow(search, this::add);
    }

    private List<String> pathsThen(List<BlockInfo> blocks, Stream<Route> throughGraphs) {
        Stream<Route> direct =
                holds(blocks).filter(hold -> hold.via() != Hold.Via.GRAPH).map(Hold::route);
        return Stream.of(direct, throughGraphs)
                .flatMap(routes -> Routes.merge(routes).stream())
                .toList();
    }

    private static boolean hasAlike(List<Tensor> tensors, Tensor tensor) {
        for (Tensor other : tensors) {
            if (other.dtype() == tensor.dtype() && Arrays.equals(other.shape(), tensor.shape())) {
                return true;
            }
        }
        return false;
    }

    private void add(Node buffer, Hold hold) {
        holds.computeIfAbsent(buffer.address, _ -> new ArrayList<>(1)).add(hold);
    }
}
