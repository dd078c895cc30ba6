package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Keys;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapField;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;

/**
 * Cuts the paths that start in the JDK's machinery, such as a server's dispatcher or a pool's worker. That is not the
 * user's to end, so such a path is cut at a field of the user's own class. So is every path in another JVM.
 */
final class JdkHolds {
    private static final String CLOSE = "close or cancel what gave it to the JDK";

    private final FixSimulation simulation;
    private final ObjectGraph graph;
    /** The references that are stored in each field that was looked for. */
    private final Map<HeapField, List<NamedReference>> references = new HashMap<>();
    /** The fields at which the JDK's paths are cut. */
    private final Set<HeapField> chosen = new LinkedHashSet<>();

    private final List<Root> roots;
    /** The pools whose workers hold what no field can let go of. */
    private final Set<Node> pools = new HashSet<>();

    JdkHolds(List<PathPattern> patterns, FixSimulation simulation) {
        this.simulation = simulation;
        this.graph = simulation.graph;
        this.roots = patterns.stream().map(PathPattern::root).distinct().toList();
        patterns.stream()
                .filter(path -> path.root().control() == Root.Control.JDK
                        || graph.model().isOtherJvm())
                .forEach(path -> fieldToEmpty(path).ifPresent(chosen::add));
    }

    /** Says how one of the JDK's threads comes to let go of what it has at some paths that no field can cut. */
    void advise(Root root, List<PathPattern> paths) {
        if (root.kind() != Root.Kind.THREAD || root.control() == Root.Control.PROGRAM) {
            return;
        }
        if (!root.remark().isEmpty()) {
            // Only the root of a stack has a remark.
            simulation.advice.add("let " + root.name() + " finish its task");
        } else if (root.control() == Root.Control.JDK) {
            poolOf(root).ifPresentOrElse(pools::add, () -> simulation.advice.add(CLOSE));
        } else if (paths.stream().anyMatch(this::passesCleanedObject)) {
            simulation.advice.add("keep the Cleaner's action from referring to its own object");
        } else if (roots.size() == 1) {
            // Otherwise a cleaner lets go by itself, once the other holders have.
            simulation.advice.add(CLOSE);
        }
    }

    /** Returns whether {@link #cut} cuts a path, whatever its root. */
    boolean cuts(PathPattern path) {
        return path.fields().stream().anyMatch(chosen::contains);
    }

    /** Returns whether the object in a named place is one that is emptied here, which a statement can then do. */
    boolean empties(NamedReference place) {
        return place.isClearable(graph)
                && chosenReferences().anyMatch(each -> each.edge().target.equals(place.edge().target));
    }

    /** Advises to empty the fields that no statement has emptied, and stops the pools where there is no field. */
    void cut(boolean clearing) {
        chosenReferences().forEach(reference -> reference.empty(clearing, simulation));
        if (!pools.isEmpty()
                && !JdkCall.write(ExecutorService.class, "shutdownNow", pools, roots, simulation)
                        .containsAll(pools)) {
            simulation.advice.add("call shutdownNow() on the executor");
        }
    }

    private Optional<Node> poolOf(Root thread) {
        return requireNonNull(graph.roots().get(thread)).edges().stream()
                .findFirst()
                .map(edge -> graph.nodeOf(graph.jdk().threads.poolOf(edge.target.object)));
    }

    /** An action that refers to the object that it is for keeps that alive, and so never runs. */
    private boolean passesCleanedObject(PathPattern path) {
        List<HeapField> fields = path.fields();
        return !fields.isEmpty()
                && graph.objects()
                        .map(node -> graph.jdk().threads.cleanedBy(node.object))
                        .filter(object -> object != Heap.NULL)
                        .map(graph.heap()::classOf)
                        .anyMatch(type -> fields.stream().anyMatch(field -> type.isA(field.owner.name)));
    }

    private Stream<NamedReference> chosenReferences() {
        return chosen.stream().flatMap(field -> references.getOrDefault(field, List.of()).stream());
    }

    /** Returns the last field with a collection in it, or else the last that can be set. */
    private Optional<HeapField> fieldToEmpty(PathPattern path) {
        List<HeapField> all = path.fields().reversed().stream()
                .filter(field -> !field.isSynthetic() && graph.model().ownerOf(field.owner) == CodeOwner.USER)
                .toList();
        List<HeapField> own = all.stream()
                .filter(field -> graph.model().isEditable(field.owner))
                .toList();
        HeapField root = path.root().field();
        List<HeapField> fields =
                own.isEmpty() && (root == null || !graph.model().isEditable(root.owner)) ? all : own;
        return Stream.concat(
                        fields.stream()
                                .filter(field -> referencesIn(field).stream()
                                        .anyMatch(reference -> reference.isClearable(graph))),
                        fields.stream()
                                .filter(field -> referencesIn(field).stream().anyMatch(NamedReference::assignable)))
                .findFirst();
    }

    private List<NamedReference> referencesIn(HeapField field) {
        return references.computeIfAbsent(field, _ -> {
            List<Edge> edges = graph.objects()
                    .filter(node -> graph.classOf(node).isA(field.owner.name))
                    .flatMap(node -> node.edges().stream())
                    .filter(edge -> field.equals(edge.field))
                    .toList();
            String name =
                    (edges.size() > 1 ? "each " : "") + Keys.typeName(field.owner, graph.model()) + "." + field.name;
            return edges.stream()
                    .map(edge -> new NamedReference(
                            name, edge, DeclaredType.of(field.genericType()), !field.isFinal(), false))
                    .toList();
        });
    }
}
