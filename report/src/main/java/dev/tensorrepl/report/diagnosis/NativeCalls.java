package dev.tensorrepl.report.diagnosis;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.offheap.NativeHandle;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The statements that free native memory, and which blocks they free. */
final class NativeCalls {
    private NativeCalls() {}

    /**
     * A statement that closes all the values of an expression, if there is one that is sure to work.
     *
     * @param count of the values, of which those that were closed before have no node or no block
     */
    static Optional<String> close(String code, List<Node> nodes, int count, FixSimulation simulation) {
        long thread = simulation.graph.model().usersThread();
        List<NativeHandle> handles = handles(nodes.stream()).toList();
        Set<Node> all = inside(nodes);
        Set<Node> outer = Set.copyOf(nodes);
        if (handles.isEmpty()
                || handles.stream()
                        .anyMatch(handle ->
                                handle.call().isEmpty() || (handle.thread() != 0 && handle.thread() != thread))
                || all.stream().anyMatch(node -> !outer.contains(node) && isRetained(node))) {
            return Optional.empty();
        }
        // Handles that share a count must not take it below 0.
        long owners = all.stream()
                .filter(node -> node.target() != null && isClosable(node))
                .count();
        boolean counted =
                handles.stream().anyMatch(handle -> handle.carefulCall().contains("refCnt"));
        boolean plain = handles.size() == count
                && outer.size() == count
                && (!counted
                        || (owners
                                        == all.stream()
                                                .filter(node -> node.targetId != 0)
                                                .count()
                                && handles.stream().allMatch(handle -> handle.users() == 1)
                                && nodes.stream().allMatch(node -> !node.edges().isEmpty())
                                && nodes.stream()
                                        .flatMap(node -> node.edges().stream())
                                        .noneMatch(edge -> outer.contains(edge.target))
                                && Collections.disjoint(inside(simulation.closed), all)));
        simulation.closed.addAll(nodes);
        return Optional.of(
                (plain ? handles.getFirst().call() : handles.getFirst().carefulCall()).formatted(code));
    }

    /** The method of a declared type by which a handle is closed or its scope is reached, if that type has one. */
    static Optional<Method> methodOf(Class<?> type, NativeHandle handle, Description.@Nullable Link toScope) {
        try {
            return Optional.of(type.getMethod(
                            (toScope == null ? handle.method() : toScope.label()).replaceAll("[.()]", "")))
                    .filter(_ -> Modifier.isPublic(type.getModifiers())
                            && !handle.carefulCall().matches("(if|while) .*"));
        } catch (NoSuchMethodException | LinkageError e) {
            return Optional.empty();
        }
    }

    /** A lambda may not throw the checked exception that many a {@code close()} declares. */
    static String inLambda(String statement, Class<?> type, List<Node> nodes) {
        boolean checked = handles(nodes.stream())
                .limit(1)
                .flatMap(handle -> methodOf(type, handle, null).stream())
                .flatMap(method -> Stream.of(method.getExceptionTypes()))
                .anyMatch(thrown -> !RuntimeException.class.isAssignableFrom(thrown));
        return checked
                ? "try { " + statement + "; } catch (Exception e) { throw new RuntimeException(e); }"
                : statement;
    }

    /** An expression for a byte buffer with memory of its own, and otherwise like another. */
    static String copy(String code) {
        return ("ByteBuffer.allocateDirect(%1$s.capacity()).put(%1$s.duplicate().clear())"
                        + ".limit(%1$s.limit()).position(%1$s.position()).order(%1$s.order())")
                .formatted(code);
    }

    /** The blocks that are free once some handles are closed: those that have no other handle to close. */
    static Set<Long> freedBy(Set<Node> closed) {
        Set<Node> all = inside(closed);
        return all.stream()
                .filter(node -> node.targetId != 0)
                .filter(block -> block.edgesIn().stream()
                        .allMatch(edge -> all.contains(edge.source) || !isClosable(edge.source)))
                .map(block -> block.targetId)
                .collect(toSet());
    }

    private static Stream<NativeHandle> handles(Stream<Node> nodes) {
        return nodes.map(Node::summary).filter(NativeHandle.class::isInstance).map(NativeHandle.class::cast);
    }

    /** Whether a handle counts more users than its block has handles, so that closing each once would not free it. */
    static boolean isRetained(Node node) {
        Node block = node.target();
        return block != null
                && node.summary() instanceof NativeHandle handle
                && handle.users() > block.edgesIn().size();
    }

    private static boolean isClosable(Node node) {
        return node.summary() instanceof NativeHandle handle && !handle.call().isEmpty();
    }

    /** These handles, and all the handles and blocks that they lead to. */
    private static Set<Node> inside(Collection<Node> handles) {
        Set<Node> found = new HashSet<>(handles);
        Deque<Node> queue = new ArrayDeque<>(found);
        while (!queue.isEmpty()) {
            queue.remove().edges().stream()
                    .filter(edge -> !OffHeap.isToScope(edge.link))
                    .map(edge -> edge.target)
                    .filter(found::add)
                    .forEach(queue::add);
        }
        return found;
    }
}
