package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.Root;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A method of the JDK that a fix calls on some objects, such as {@code shutdown} on executors.
 *
 * @param api the public type that has the method
 * @param called gets the objects that the statements written so far call it on
 */
record JdkCall(Class<?> api, String method, Set<Node> receivers, Set<Node> called) {
    /** Adds statements that call a method on some pools or threads, or on their wrappers. Returns those that they reach. */
    static Set<Node> write(
            Class<?> api, String method, Collection<Node> owners, Collection<Root> roots, FixSimulation simulation) {
        ObjectGraph graph = simulation.graph;
        Set<Node> receivers = owners.stream()
                .flatMap(owner -> withWrappers(owner, graph).stream())
                .filter(node -> graph.classOf(node).isA(api))
                .collect(Collectors.toSet());
        if (receivers.isEmpty()) {
            return new HashSet<>();
        }
        JdkCall call = new JdkCall(api, method, receivers, new HashSet<>());
        new FixCodeWriter(call, simulation).rewrite(List.copyOf(roots));
        return owners.stream()
                .filter(owner -> withWrappers(owner, graph).stream().anyMatch(call.called::contains))
                .collect(Collectors.toCollection(HashSet::new));
    }

    /** Returns a pool or a thread, and then the objects through which a program uses it. */
    static List<Node> withWrappers(Node owner, ObjectGraph graph) {
        Stream<Node> wrappers = owner.edgesIn().stream()
                .map(edge -> edge.source)
                .filter(node -> graph.jdk().threads.delegateOf(node.object) == owner.object)
                .flatMap(wrapper -> withWrappers(wrapper, graph).stream());
        return Stream.concat(Stream.of(owner), wrappers).toList();
    }
}
