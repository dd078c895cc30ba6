package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One pass through a graph, from its end to the leaves. It uses no recursion, so graphs may be of any depth. */
public final class Backward {
    private static final String OP = "backward";
    private static final Formula ADD = new Formula(Expr.Input.X.plus(Expr.Input.Y));
    private static final Fold SUM = new Fold(ADD, ADD, Formula.COPY);

    private final IdentityHashMap<GradNode, Pending> pending = new IdentityHashMap<>();

    /** Addresses, since buffers would stay alive to the end of the pass. */
    private final Set<Long> saved = new HashSet<>();

    private record Part(Layout place, TensorImpl gradient) {}

    /** A node that the pass has yet to leave. It has a count of the node, and one of the sum of its gradients. */
    private static final class Pending {
        final GradNode node;
        int awaited;

        @Nullable
        TensorImpl sum;

        /** Gradients of small views, which wait so that the whole sum need not exist yet. It has a count of each. */
        final Deque<Part> parts = new ArrayDeque<>(0);

        long partBytes;

        Pending(GradNode node) {
            this.node = node;
            node.retain();
        }

        TensorImpl set(TensorImpl fresh) {
            TensorImpl old = sum;
            sum = fresh.retain();
            if (old != null) {
                old.release();
            }
            return fresh;
        }

        /** The sum in the node's own layout, in a buffer that nothing else uses. */
        TensorImpl writable(TensorImpl held) {
            return !held.isShared() && held.layout.equalsInMemory(node.whole) && held.nbytes() == held.buffer.size()
                    ? held
                    : set(Copies.copy(OP, held, node.whole));
        }

        void release() {
            if (sum != null) {
                sum.release();
            }
            parts.forEach(part -> part.gradient.release());
            node.release();
        }
    }

    /** Null for a pass that goes to the leaves. */
    private final @Nullable Object region;

    /** The gradients of the computed nodes at which it stopped, which the running op owns. */
    private final IdentityHashMap<GradNode, TensorImpl> reached = new IdentityHashMap<>();

    private Backward(@Nullable Object region) {
        this.region = region;
    }

    /** Sends {@code seed}, or 1 if it is null, back through the graph that computed {@code end}. */
    public static void run(TensorImpl end, @Nullable TensorImpl seed, boolean keepGraph) {
        GradNode last = end.open(OP).autograd.node;
        if (last == null) {
            throw new IllegalStateException(
                    "backward: this tensor depends on none that needs a gradient; call requiresGrad_() on"
                            + " the parameters first, and compute it outside noGrad, with no detach()");
        }
        if (seed == null ? end.layout.count != 1 : !Arrays.equals(seed.layout.shape, end.layout.shape)) {
            throw new IllegalArgumentException(
                    seed == null
                            ? "backward: needs one element, but the shape is " + end.layout
                                    + "; take its sum() or mean(), or pass a gradient"
                            : "backward: the gradient is " + seed.layout + ", but the tensor is " + end.layout);
        }
        new Backward(null)
                .start(
                        last,
                        end.place,
                        () -> Kernels.like(OP, end, Formula.COPY, seed == null ? Literal.of(1) : seed),
                        keepGraph);
    }

    /** A pass through the nodes of one region. Returns the gradients of the computed nodes around it. */
    static IdentityHashMap<GradNode, TensorImpl> within(Object region, GradNode last, Layout place, TensorImpl seed) {
        Backward pass = new Backward(region);
        pass.start(last, place, () -> seed, false);
        return pass.reached;
    }

    private void start(GradNode last, Layout place, Supplier<TensorImpl> seed, boolean keepGraph) {
        try {
            survey(last);
            Activity.with(Role.BACKWARD, () -> {
                OpScope.run(() -> deliver(last, place, seed.get()));
                walk(last, keepGraph);
                return this;
            });
        } finally {
            pending.values().forEach(Pending::release);
        }
    }

    private boolean stopsAt(GradNode node) {
        return region != null && !node.isLeaf() && !region.equals(node.region);
    }

    /** Counts each node's users. Whatever can be refused is refused here, before a gradient has changed. */
    private void survey(GradNode last) {
        Deque<GradNode> unseen = new ArrayDeque<>(List.of(last));
        pending.put(last, new Pending(last));
        while (!unseen.isEmpty()) {
            GradNode node = unseen.pop();
            if (stopsAt(node)) {
                continue;
            }
            node.requireUsable();
            for (GradNode.Link link : node.links) {
                for (TensorImpl tensor : link.saved()) {
                    saved.add(tensor.buffer.address());
                    if (tensor.buffer.role().kind() == Role.Kind.SAVED) {
                        tensor.buffer.setRole(tensor.buffer.role().as(Role.Kind.NEEDED));
                    }
                }
                for (GradNode.Edge edge : link.edges()) {
                    if (pending.computeIfAbsent(edge.source(), Pending::new).awaited++ == 0) {
                        unseen.push(edge.source());
                    }
                }
            }
        }
    }

    private void walk(GradNode last, boolean keepGraph) {
        Deque<GradNode> ready = new ArrayDeque<>(List.of(last));
        while (!ready.isEmpty()) {
            if (Thread.currentThread().isInterrupted()) {
                throw new CancellationException("the thread was interrupted during backward()");
            }
            GradNode node = ready.pop();
            Pending entry = requireNonNull(pending.get(node));
            addParts(entry);
            // Null where the functions of all its users gave no gradient.
            TensorImpl grad = entry.sum;
            if (grad != null && node.isLeaf()) {
                OpScope.run(() -> collect(entry, grad));
            }
            if (grad != null && stopsAt(node)) {
                OpScope.current().own(grad.retain());
                reached.put(node, grad);
            }
            for (GradNode.Link link : stopsAt(node) ? List.<GradNode.Link>of() : node.links) {
                if (grad != null) {
                    OpScope.run(() -> follow(link, grad));
                }
                link.edges().forEach(edge -> arrive(edge.source(), ready));
            }
            if (!keepGraph && !stopsAt(node)) {
                node.spend();
            }
            requireNonNull(pending.remove(node)).release();
        }
    }

    private void follow(GradNode.Link link, TensorImpl grad) {
        List<@Nullable TensorImpl> gradients = link.function().gradients(grad, link.saved());
        for (GradNode.Edge edge : link.edges()) {
            TensorImpl gradient = gradients.get(edge.index());
            if (gradient != null) {
                deliver(edge.source(), edge.place(), gradient);
            }
        }
    }

    /** Queues a node once the last of its users has been passed. */
    private void arrive(GradNode node, Deque<GradNode> ready) {
        if (--requireNonNull(pending.get(node)).awaited == 0) {
            // A gradient that the graph has saved must not be added to before its last use.
            TensorImpl earlier = node.grad;
            if (earlier != null && saved.contains(earlier.buffer.address())) {
                ready.addLast(node);
            } else {
                ready.push(node);
            }
        }
    }

    /** Adds a gradient to a place in a node's sum. */
    private void deliver(GradNode node, Layout given, TensorImpl gradient) {
        Layout place = given.withoutRepeats();
        TensorImpl part = OpScope.step(() -> sumTo(gradient, place.shape).to(node.dtype));
        Pending entry = requireNonNull(pending.get(node));
        entry.partBytes += part.buffer.size();
        if (entry.sum == null
                && 2 * entry.partBytes <= node.whole.count * node.dtype.itemSize()
                && place.count < node.whole.count) {
            entry.parts.add(new Part(place, part.retain()));
        } else {
            add(entry, place, part);
        }
    }

    private static void addParts(Pending entry) {
        while (!entry.parts.isEmpty()) {
            Part part = entry.parts.element();
            OpScope.run(() -> add(entry, part.place, part.gradient));
            entry.parts.remove().gradient.release();
        }
    }

    private static void add(Pending entry, Layout place, TensorImpl part) {
        GradNode node = entry.node;
        if (entry.sum != null) {
            TensorImpl region = entry.writable(entry.sum).alias(place);
            Kernels.map(OP, ADD, region.dtype, region, region, part);
        } else if (place.equalsInMemory(node.whole)) {
            entry.set(part);
        } else if (place.count == node.whole.count && place.isDense() && node.whole.isDense()) {
            entry.set(part.reshape(node.whole.shape));
        } else if (place.count == node.whole.count && part.layout.equalsInMemory(place)) {
            entry.set(part.alias(node.whole));
        } else {
            TensorImpl sum =
                    entry.set(part.blank(OP, node.dtype, node.whole.shape).alias(node.whole));
            if (place.count < node.whole.count) {
                Copies.fill(OP, sum, Literal.of(0));
            }
            Copies.write(OP, part, sum.alias(place));
        }
    }

    private static void collect(Pending leaf, TensorImpl grad) {
        synchronized (leaf.node) {
            TensorImpl earlier = leaf.node.grad;
            if (earlier == null || earlier.buffer.isClosed()) {
                leaf.node.setGrad(leaf.writable(grad).alias(leaf.node.whole));
            } else {
                Kernels.map(OP, ADD, earlier.dtype, earlier, earlier, grad)
                        .buffer
                        .countWrite();
            }
        }
    }

    /** Undoes broadcasting. */
    private static TensorImpl sumTo(TensorImpl x, long[] shape) {
        if (x.layout.count == Layout.count(shape) && x.layout.count > 0) {
            return Arrays.equals(x.layout.shape, shape) ? x : x.reshape(shape);
        }
        return Kernels.fold(
                        OP, SUM, ScalarType.FLOAT64, Literal.of(0), x.dtype, Axes.broadcast(shape, x.layout.shape), x)
                .reshape(shape);
    }
}
