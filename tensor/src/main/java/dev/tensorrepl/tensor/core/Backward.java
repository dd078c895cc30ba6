package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One pass through a graph, from its end to the leaves. It uses no recursion, so graphs may be of any depth. */
public final class Backward {
    private static final String OP = "backward";
    private static final Formula ADD = new Formula(Expr.Input.X.plus(Expr.Input.Y));
    private static final Fold SUM = new Fold(ADD, ADD, Formula.COPY);

    private final IdentityHashMap<GradNode, Pending> pending = new IdentityHashMap<>();

    /** Gradients belong to this pass alone, so counting their uses lets it free each at once, and add in place. */
    private final IdentityHashMap<Buffer, Integer> uses = new IdentityHashMap<>();

    /** Addresses, since buffers would stay alive to the end of the pass. */
    private final Set<Long> saved = new HashSet<>();

    /** Gradients that a user's code has seen, which are left to the collector and never written to. */
    private final Set<Buffer> escaped = Collections.newSetFromMap(new WeakHashMap<>());

    private static final class Pending {
        int awaited;

        @Nullable
        TensorImpl sum;
    }

    private Backward() {}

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
        Backward pass = new Backward();
        pass.survey(last);
        TensorImpl first = end.blank(OP, end.dtype, end.layout.shape);
        pass.deliver(
                last, end.place, Kernels.map(OP, Formula.COPY, end.dtype, first, seed == null ? Literal.of(1) : seed));
        pass.walk(last, keepGraph);
    }

    /** Counts each node's users. Whatever can be refused is refused here, before a gradient has changed. */
    private void survey(GradNode last) {
        Deque<GradNode> unseen = new ArrayDeque<>(List.of(last));
        pending.put(last, new Pending());
        while (!unseen.isEmpty()) {
            GradNode node = unseen.pop();
            node.requireUsable();
            for (GradNode.Link link : node.links) {
                for (TensorImpl tensor : link.saved()) {
                    saved.add(tensor.buffer.address());
                }
                for (GradNode.Edge edge : link.edges()) {
                    if (pending.computeIfAbsent(edge.source(), _ -> new Pending()).awaited++ == 0) {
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
            // Null where the functions of all its users gave no gradient.
            TensorImpl grad = requireNonNull(pending.remove(node)).sum;
            if (grad != null && node.isLeaf()) {
                collect(node, grad);
                continue;
            }
            for (GradNode.Link link : node.links) {
                if (grad != null) {
                    follow(link, grad);
                }
                link.edges().forEach(edge -> arrive(edge.source(), ready));
            }
            if (grad != null) {
                release(grad);
            }
            if (!keepGraph) {
                node.release();
            }
        }
    }

    private void follow(GradNode.Link link, TensorImpl grad) {
        List<@Nullable TensorImpl> gradients = link.function().gradients(grad, link.saved());
        if (link.function().isUsers()) {
            escaped.add(grad.buffer);
            gradients.stream().flatMap(Stream::ofNullable).forEach(gradient -> escaped.add(gradient.buffer));
        }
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
        TensorImpl part = hold(gradient);
        part = replace(part, sumTo(part, place.shape));
        part = replace(part, part.to(node.dtype));
        Pending entry = requireNonNull(pending.get(node));
        TensorImpl sum = entry.sum;
        if (sum != null) {
            sum = writable(sum, node);
            TensorImpl region = sum.alias(place);
            Kernels.map(OP, ADD, sum.dtype, region, region, part);
        } else if (place.equalsInMemory(node.whole)) {
            sum = hold(part);
        } else if (place.count == node.whole.count && place.isDense() && node.whole.isDense()) {
            sum = hold(part.reshape(node.whole.shape));
        } else if (place.count == node.whole.count && part.layout.equalsInMemory(place)) {
            sum = hold(part.alias(node.whole));
        } else {
            sum = hold(part.blank(OP, node.dtype, node.whole.shape).alias(node.whole));
            if (place.count < node.whole.count) {
                Copies.fill(OP, sum, Literal.of(0));
            }
            Copies.write(OP, part, sum.alias(place));
        }
        entry.sum = sum;
        release(part);
    }

    private void collect(GradNode leaf, TensorImpl grad) {
        synchronized (leaf) {
            TensorImpl earlier = leaf.grad;
            if (earlier == null || earlier.buffer.isClosed()) {
                TensorImpl own = writable(grad, leaf);
                uses.remove(own.buffer);
                leaf.grad = own.alias(leaf.whole);
            } else {
                Kernels.map(OP, ADD, earlier.dtype, earlier, earlier, grad)
                        .buffer
                        .countWrite();
                release(grad);
            }
        }
    }

    /** A held gradient in its node's own layout, which fills a buffer that nothing else uses. */
    private TensorImpl writable(TensorImpl held, GradNode node) {
        boolean alone = requireNonNull(uses.get(held.buffer)) == 1 && !escaped.contains(held.buffer);
        return alone && held.layout.equalsInMemory(node.whole) && held.nbytes() == held.buffer.size()
                ? held
                : replace(held, Copies.copy(OP, held, node.whole));
    }

    /** Undoes broadcasting. */
    private static TensorImpl sumTo(TensorImpl x, long[] shape) {
        if (Arrays.equals(x.layout.shape, shape)) {
            return x;
        }
        int added = x.layout.rank() - shape.length;
        boolean[] reduced = new boolean[x.layout.rank()];
        for (int dim = 0; dim < reduced.length; dim++) {
            reduced[dim] = dim < added || shape[dim - added] != x.layout.shape[dim];
        }
        return Kernels.fold(OP, SUM, ScalarType.FLOAT64, Literal.of(0), x.dtype, new Axes(x.layout.shape, reduced), x)
                .reshape(shape);
    }

    private TensorImpl replace(TensorImpl held, TensorImpl successor) {
        hold(successor);
        release(held);
        return successor;
    }

    private TensorImpl hold(TensorImpl tensor) {
        uses.merge(tensor.buffer, 1, Integer::sum);
        return tensor;
    }

    private void release(TensorImpl tensor) {
        if (uses.compute(tensor.buffer, (_, count) -> requireNonNull(count) == 1 ? null : count - 1) == null
                && !escaped.contains(tensor.buffer)) {
            tensor.close();
        }
    }
}
