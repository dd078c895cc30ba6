package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.context.Role;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A function whose graph is dropped at once, and made again in the backward pass.
 *
 * @param keys those that its random numbers had
 * @param sources the nodes outside from which it computes, which its own node keeps alive
 */
public record Checkpoint(
        UnaryOperator<TensorImpl> function,
        Activity activity,
        List<Long> keys,
        List<GradNode> sources,
        boolean tracksInput)
        implements GradFunction {
    private static final String OP = "checkpoint";

    public static TensorImpl run(UnaryOperator<TensorImpl> function, TensorImpl x) {
        if (!Autograd.isRecording()) {
            return function.apply(x);
        }
        Checkpoint call = new Checkpoint(
                function, OpScope.current().activity, new ArrayList<>(), new ArrayList<>(), Autograd.tracks(x));
        return OpScope.step(() -> {
            Object region = new Object();
            TensorImpl input = call.standInFor(x);
            LongSupplier outer = Creation.keys();
            TensorImpl inner = call.apply(region, input, () -> {
                call.keys.add(outer.getAsLong());
                return call.keys.getLast();
            });
            GradNode last = inner.autograd.node;
            if (last == null) {
                return inner;
            }
            List<GradNode.Edge> edges = new ArrayList<>();
            for (GradNode source : around(region, last)) {
                boolean isInput = source.equals(input.autograd.node);
                edges.add(
                        isInput
                                ? new GradNode.Edge(0, requireNonNull(x.autograd.node), x.place)
                                : new GradNode.Edge(call.sources.size() + 1, source, source.whole));
                if (!isInput) {
                    call.sources.add(source);
                }
            }
            TensorImpl result = inner.detach();
            GradNode node = new GradNode(OP, result);
            result.autograd.setNode(node);
            node.link(edges, call, x);
            return result;
        });
    }

    @Override
    public List<@Nullable TensorImpl> gradients(TensorImpl grad, TensorImpl[] saved) {
        Object region = new Object();
        TensorImpl input = standInFor(saved[0]);
        Iterator<Long> replayed = keys.iterator();
        TensorImpl end = Autograd.resumed(() -> activity.run(() -> apply(region, input, () -> {
            if (!replayed.hasNext()) {
                throw changed();
            }
            return replayed.next();
        })));
        GradNode last = end.autograd.node;
        if (last == null
                || !Arrays.equals(end.layout.shape, grad.layout.shape)
                || !around(region, last).stream().allMatch(source -> source.isLeaf() || sources.contains(source))) {
            throw changed();
        }
        IdentityHashMap<GradNode, TensorImpl> reached = Backward.within(region, last, end.place, grad);
        // The leaves have collected theirs.
        List<@Nullable TensorImpl> gradients = new ArrayList<>();
        gradients.add(Autograd.grad(input));
        sources.forEach(source -> gradients.add(reached.get(source)));
        return gradients;
    }

    @Override
    public boolean isUsers() {
        return true;
    }

    private TensorImpl standInFor(TensorImpl x) {
        Role role = x.buffer.role();
        TensorImpl input = Autograd.setRequired(x.detach(), tracksInput);
        x.buffer.setRole(role);
        return input;
    }

    private TensorImpl apply(Object region, TensorImpl input, LongSupplier keySource) {
        OpScope scope = OpScope.current();
        Object outer = scope.region;
        scope.region = region;
        try {
            return Creation.withKeys(keySource, () -> function.apply(input));
        } finally {
            scope.region = outer;
        }
    }

    /** The leaves of a region's graph, and the older nodes at which it ends. */
    private static List<GradNode> around(Object region, GradNode last) {
        List<GradNode> outside = new ArrayList<>();
        Set<GradNode> seen = new HashSet<>(List.of(last));
        for (Deque<GradNode> unseen = new ArrayDeque<>(seen); !unseen.isEmpty(); ) {
            GradNode node = unseen.pop();
            if (node.isLeaf() || !region.equals(node.region)) {
                outside.add(node);
            } else {
                node.links.stream()
                        .flatMap(link -> link.edges().stream())
                        .map(GradNode.Edge::source)
                        .filter(seen::add)
                        .forEach(unseen::push);
            }
        }
        return outside;
    }

    private static IllegalStateException changed() {
        return new IllegalStateException(
                "backward: the function of a checkpoint did something else the second time; leave the variables that it reads, and train() or eval(), unchanged until backward()");
    }
}
