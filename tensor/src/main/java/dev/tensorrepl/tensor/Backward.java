package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Formula;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** One pass through a graph, from its end to the leaves. It uses no recursion, so graphs may be of any depth. */
final class Backward {
    private static final String OP = "backward";

    private final IdentityHashMap<Step, Pending> pending = new IdentityHashMap<>();

    /** Gradients belong to this pass alone, so counting their uses lets it free each at once, and add in place. */
    private final IdentityHashMap<Buffer, Integer> uses = new IdentityHashMap<>();

    /** Addresses, since buffers would stay alive to the end of the pass. */
    private final Set<Long> saved = new HashSet<>();

    private static final class Pending {
        int awaited;

        @Nullable
        Tensor sum;
    }

    private Backward() {}

    /** @param seed null for 1 */
    static void run(Tensor end, @Nullable Tensor seed, boolean keepGraph) {
        Step last = end.open(OP).lineage.step;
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
        Tensor first = end.blank(OP, end.dtype, end.layout.shape);
        pass.deliver(
                last, end.place, Kernels.map(OP, Formula.COPY, end.dtype, first, seed == null ? Literal.of(1) : seed));
        pass.walk(last, keepGraph);
    }

    /** Counts each step's users. Whatever can be refused is refused here, before a gradient has changed. */
    private void survey(Step last) {
        Deque<Step> unseen = new ArrayDeque<>(List.of(last));
        pending.put(last, new Pending());
        while (!unseen.isEmpty()) {
            Step step = unseen.pop();
            step.requireUsable();
            for (Step.Link link : step.links) {
                for (Tensor tensor : link.saved()) {
                    saved.add(tensor.buffer.address());
                }
                if (pending.computeIfAbsent(link.source(), _ -> new Pending()).awaited++ == 0) {
                    unseen.push(link.source());
                }
            }
        }
    }

    private void walk(Step last, boolean keepGraph) {
        Deque<Step> ready = new ArrayDeque<>(List.of(last));
        while (!ready.isEmpty()) {
            if (Thread.currentThread().isInterrupted()) {
                throw new CancellationException("the thread was interrupted during backward()");
            }
            Step step = ready.pop();
            Tensor grad = requireNonNull(requireNonNull(pending.remove(step)).sum);
            if (step.isLeaf()) {
                collect(step, grad);
                continue;
            }
            for (Step.Link link : step.links) {
                deliver(link.source(), link.place(), link.derivative().apply(grad, link.saved()));
                if (--requireNonNull(pending.get(link.source())).awaited == 0) {
                    // A gradient that the graph has saved must not be added to before its last use.
                    Tensor earlier = link.source().grad;
                    if (earlier != null && saved.contains(earlier.buffer.address())) {
                        ready.addLast(link.source());
                    } else {
                        ready.push(link.source());
                    }
                }
            }
            release(grad);
            if (!keepGraph) {
                step.release();
            }
        }
    }

    /** Adds a gradient to a place in a step's sum. */
    private void deliver(Step step, Layout given, Tensor gradient) {
        Layout place = given.withoutRepeats();
        Tensor part = hold(gradient);
        part = replace(part, Reduction.sumTo(part, place.shape));
        part = replace(part, part.to(step.dtype));
        Pending entry = requireNonNull(pending.get(step));
        Tensor sum = entry.sum;
        if (sum != null) {
            sum = writable(sum, step);
            Tensor region = sum.alias(place);
            Kernels.map(OP, Op.ADD.formula, sum.dtype, region, region, part);
        } else if (place.equalsInMemory(step.whole)) {
            sum = hold(part);
        } else if (place.count == step.whole.count && place.isDense() && step.whole.isDense()) {
            sum = hold(part.reshape(step.whole.shape));
        } else if (place.count == step.whole.count && part.layout.equalsInMemory(place)) {
            sum = hold(part.alias(step.whole));
        } else {
            sum = hold(part.blank(OP, step.dtype, step.whole.shape).alias(step.whole));
            if (place.count < step.whole.count) {
                Copies.fill(OP, sum, Literal.of(0));
            }
            Copies.write(OP, part, sum.alias(place));
        }
        entry.sum = sum;
        release(part);
    }

    private void collect(Step leaf, Tensor grad) {
        synchronized (leaf) {
            Tensor earlier = leaf.grad;
            if (earlier == null || earlier.buffer.isClosed()) {
                Tensor own = writable(grad, leaf);
                uses.remove(own.buffer);
                leaf.grad = own.alias(leaf.whole);
            } else {
                Kernels.map(OP, Op.ADD.formula, earlier.dtype, earlier, earlier, grad)
                        .buffer
                        .countWrite();
                release(grad);
            }
        }
    }

    /** A held gradient in its step's own layout, which fills a buffer that nothing else uses. */
    private Tensor writable(Tensor held, Step step) {
        boolean alone = requireNonNull(uses.get(held.buffer)) == 1;
        return alone && held.layout.equalsInMemory(step.whole) && held.nbytes() == held.buffer.size()
                ? held
                : replace(held, Copies.copy(OP, held, step.whole));
    }

    private Tensor replace(Tensor held, Tensor successor) {
        hold(successor);
        release(held);
        return successor;
    }

    private Tensor hold(Tensor tensor) {
        uses.merge(tensor.buffer, 1, Integer::sum);
        return tensor;
    }

    private void release(Tensor tensor) {
        if (uses.compute(tensor.buffer, (_, count) -> requireNonNull(count) == 1 ? null : count - 1) == null) {
            tensor.close();
        }
    }
}
