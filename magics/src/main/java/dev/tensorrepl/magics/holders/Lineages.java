package dev.tensorrepl.magics.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.session.RawFields;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Backend;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** The ways from a tensor to its gradient and to what its autograd graph saved. Each shows as one step of a route. */
final class Lineages {
    private static final String LINEAGE_FIELD = "lineage";
    private static final String STEP_FIELD = "step";
    private static final String GRADIENT_FIELD = "grad";

    /** A tensor that a root holds, and that has buffers behind it. */
    record Owner(Route route, Node node, Edge lineage) {
        Tensor tensor() {
            return (Tensor) requireNonNull(node.object);
        }

        Route toGraph() {
            return route.then(" -> graph", null);
        }

        /** Empty unless this tensor collects a gradient and has one. */
        Optional<Edge> gradient() {
            return tensor().isLeaf()
                    ? out(lineage.target, STEP_FIELD).flatMap(step -> out(step.target, GRADIENT_FIELD))
                    : Optional.empty();
        }
    }

    private final Graph graph;
    private final List<Owner> owners = new ArrayList<>();
    private final Set<Long> gradients = new HashSet<>();
    private int followed;

    Lineages(Graph graph) {
        this.graph = graph;
    }

    static boolean isClosed(Tensor tensor) {
        return RawFields.read(tensor, "buffer") instanceof Buffer buffer && buffer.isClosed();
    }

    static boolean isInternal(Class<?> type) {
        return type.getPackageName().equals(Tensor.class.getPackageName());
    }

    /** Leaves out the shapes and dtypes, of which a deep graph has very many. */
    static boolean mayLeadToBuffer(Field field) {
        Class<?> type = field.getType();
        return !type.isEnum()
                && type != Device.class
                && type != Backend.class
                && !type.getSimpleName().equals("Layout")
                && !(type.isArray() && type.componentType().isPrimitive());
    }

    /** Empty for a tensor that is closed, has no elements, or is on another device. */
    static Optional<Node> bufferOf(Node tensor) {
        return tensor.edges().stream()
                .map(edge -> edge.target)
                .filter(target -> target.address != 0)
                .findFirst();
    }

    static Optional<Edge> lineageOf(Node tensor) {
        return out(tensor, LINEAGE_FIELD);
    }

    /** Notes a tensor that a search has come to. */
    void enter(Route route, Node tensor) {
        lineageOf(tensor)
                .filter(edge -> edge.target.leadsToBuffer)
                .ifPresent(edge -> owners.add(new Owner(route, tensor, edge)));
    }

    /** Reports the buffers behind the tensors that one root's search has entered, gradients by their own names first. */
    void follow(int search, BiConsumer<Node, Hold> found) {
        List<Owner> entered = owners.subList(followed, owners.size());
        followed = owners.size();
        for (Owner owner : entered) {
            owner.gradient().ifPresent(edge -> {
                edge.source.visit = search;
                report(edge.target, owner.route().then(".grad()", null), Hold.Via.GRADIENT, found);
            });
        }
        for (Owner owner : entered) {
            if (!owner.tensor().isLeaf()) {
                walk(owner, search, found);
            }
        }
    }

    /** The tensors whose graph or gradient keeps some of these blocks. */
    List<Owner> keeping(List<BlockInfo> blocks) {
        Set<Node> upstream = new HashSet<>();
        if (!owners.isEmpty()) {
            graph.upstream(blocks.stream().map(BlockInfo::address).toList(), upstream::add);
        }
        return owners.stream()
                .filter(owner -> upstream.contains(owner.lineage().target))
                .toList();
    }

    /** Whether a graph keeps a block as the gradient of one of its inputs. */
    boolean isGradient(BlockInfo block) {
        return gradients.contains(block.address());
    }

    private void walk(Owner owner, int search, BiConsumer<Node, Hold> found) {
        Route route = owner.toGraph();
        Deque<Node> queue = new ArrayDeque<>(List.of(owner.lineage().target));
        while (!queue.isEmpty()) {
            for (Edge edge = queue.remove().firstOut; edge != null; edge = edge.nextOut) {
                graph.step();
                Node target = edge.target;
                if (target.object instanceof Tensor) {
                    report(target, route, Hold.Via.GRAPH, found);
                    if (isField(edge, GRADIENT_FIELD)) {
                        bufferOf(target).ifPresent(buffer -> gradients.add(buffer.address));
                    }
                } else if (target.leadsToBuffer && target.visit != search) {
                    target.visit = search;
                    queue.add(target);
                }
            }
        }
    }

    private static void report(Node tensor, Route route, Hold.Via via, BiConsumer<Node, Hold> found) {
        bufferOf(tensor).ifPresent(buffer -> found.accept(buffer, new Hold(route, (Tensor) tensor.object, via)));
    }

    private static boolean isField(Edge edge, String name) {
        return edge.field != null && edge.field.getName().equals(name);
    }

    private static Optional<Edge> out(Node node, String field) {
        for (Edge edge = node.firstOut; edge != null; edge = edge.nextOut) {
            if (isField(edge, field)) {
                return Optional.of(edge);
            }
        }
        return Optional.empty();
    }
}
