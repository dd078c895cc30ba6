package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.context.Role;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Records the graphs that {@link Backward} walks. */
public final class Autograd {
    /** The derivative for an input whose gradient is the result's. */
    public static final GradFunction.Derivative SAME = (grad, _) -> grad;

    private static final ScopedValue<Boolean> PAUSED = ScopedValue.newInstance();

    private static final AtomicInteger THREADS_IN_NO_GRAD = new AtomicInteger();

    private Autograd() {}

    /** A pool's threads may be working for anyone, so this cannot reach them. A report says when it has missed one. */
    public static <T extends @Nullable Object> T noGrad(Supplier<T> code) {
        THREADS_IN_NO_GRAD.incrementAndGet();
        try {
            return paused(code);
        } finally {
            THREADS_IN_NO_GRAD.decrementAndGet();
        }
    }

    static boolean isBesideNoGrad() {
        return THREADS_IN_NO_GRAD.get() > 0;
    }

    public static <T extends @Nullable Object> T paused(Supplier<T> code) {
        return ScopedValue.where(PAUSED, true).call(code::get);
    }

    /** Whether what is computed from a term now has to be recorded. */
    public static boolean tracks(Term term) {
        return term instanceof TensorImpl tensor && tensor.autograd.node != null && isRecording();
    }

    public static boolean isRecording() {
        return !PAUSED.orElse(false);
    }

    static <T extends @Nullable Object> T resumed(Supplier<T> code) {
        return ScopedValue.where(PAUSED, false).call(code::get);
    }

    /** Does what {@link #record} does, for one input. */
    public static TensorImpl link(
            String op, TensorImpl result, TensorImpl input, GradFunction.Derivative derivative, TensorImpl... saved) {
        return tracks(input) ? record(op, result, List.of(input), derivative, saved) : result;
    }

    /** Notes that a fresh result depends on those of some inputs that need a gradient. Returns the result. */
    public static TensorImpl record(
            String op, TensorImpl result, List<TensorImpl> inputs, GradFunction function, TensorImpl... saved) {
        List<GradNode.Edge> edges = new ArrayList<>(inputs.size());
        for (int k = 0; k < inputs.size(); k++) {
            TensorImpl input = inputs.get(k);
            if (tracks(input)) {
                edges.add(new GradNode.Edge(k, requireNonNull(input.autograd.node), input.place));
            }
        }
        if (!edges.isEmpty() && result.dtype.isFloatingPoint()) {
            if (result.autograd.node == null) {
                result.autograd.setNode(new GradNode(op, result));
                if (result.buffer.role().kind() == Role.Kind.OTHER && !result.buffer.isShared()) {
                    result.buffer.setRole(Role.ACTIVATIONS);
                }
            }
            requireNonNull(result.autograd.node).link(List.copyOf(edges), function, saved);
        }
        return result;
    }

    /** Notes that a tensor, which may be a view, now has the values of a source. */
    static void overwritten(String op, TensorImpl target, Term source, boolean derived) {
        if (!(tracks(target) || tracks(source)) || !target.dtype.isFloatingPoint()) {
            return;
        }
        GradNode node = new GradNode(op, target);
        GradNode before = target.autograd.node;
        Layout place = target.place;
        Layout whole = node.whole;
        if (before != null && (!derived || place.count < whole.count)) {
            node.link(before, whole, (grad, _) -> {
                TensorImpl rest = Copies.copy(op, grad, whole);
                Copies.fill(op, rest.alias(place), Literal.of(0));
                return rest;
            });
        }
        if (source instanceof TensorImpl tensor && tensor.autograd.node != null) {
            node.link(tensor.autograd.node, tensor.place, (grad, _) -> {
                return (grad.layout.equalsInMemory(whole) ? grad : Copies.copy(op, grad, whole)).alias(place);
            });
        }
        target.autograd.setNode(node);
    }

    static void requireNoLeaf(String op, TensorImpl target) {
        if (tracks(target) && requireNonNull(target.autograd.node).isLeaf()) {
            throw new IllegalStateException(
                    op + ": this tensor collects a gradient, so it can be changed only inside noGrad(() -> ...)");
        }
    }

    public static TensorImpl setRequired(TensorImpl x, boolean required) {
        if (required == (x.open("requiresGrad_").autograd.node != null)) {
            return x;
        }
        if (!required && leaf(x) == null) {
            throw new IllegalStateException(
                    "requiresGrad_: this tensor was computed from one that needs a gradient; use detach()");
        }
        x.requireFloat("requiresGrad_");
        x.resetAutograd(required);
        return x;
    }

    public static @Nullable TensorImpl grad(TensorImpl x) {
        GradNode leaf = leaf(x);
        if (leaf == null && x.autograd.node != null) {
            throw new IllegalStateException(
                    "grad: this tensor was computed, and only those marked with requiresGrad_() keep a"
                            + " gradient; update parameters in place, as with noGrad(() -> w.sub_(step))");
        }
        return leaf == null ? null : leaf.borrowGrad();
    }

    /** Whether a computed tensor's graph leads to leaves, and to none of some. */
    public static boolean comesOnlyFromOthers(TensorImpl x, Set<GradNode> leaves) {
        boolean any = false;
        Set<GradNode> seen = new HashSet<>(List.of(requireNonNull(x.autograd.node)));
        for (Deque<GradNode> unseen = new ArrayDeque<>(seen); !unseen.isEmpty(); ) {
            GradNode node = unseen.pop();
            if (leaves.contains(node)) {
                return false;
            }
            any |= node.isLeaf();
            node.links.stream()
                    .flatMap(link -> link.edges().stream())
                    .map(GradNode.Edge::source)
                    .filter(seen::add)
                    .forEach(unseen::push);
        }
        return any;
    }

    /** Sets the gradient of a leaf. */
    public static void setGrad(TensorImpl x, TensorImpl grad) {
        requireNonNull(leaf(x)).setGrad(grad);
    }

    public static void dropGrad(TensorImpl x) {
        GradNode leaf = leaf(x);
        if (leaf != null) {
            leaf.setGrad(null);
        }
    }

    /** Returns null unless this is the very tensor that was marked, and no view of it. */
    @SuppressWarnings("ReferenceEquality")
    public static @Nullable GradNode leaf(TensorImpl x) {
        GradNode node = x.autograd.node;
        return node != null && node.isLeaf() && x.place == node.whole ? node : null;
    }
}
