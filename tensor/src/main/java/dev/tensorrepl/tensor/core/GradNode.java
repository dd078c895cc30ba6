package dev.tensorrepl.tensor.core;

import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A node of an autograd graph: an op's result, or a leaf that collects its gradient. It counts the tensors and nodes that
 * refer to it, so that dropping the last result of a graph frees what that saved.
 */
public final class GradNode {
    /**
     * The way back to one input.
     *
     * @param index which of the function's gradients is this input's
     * @param place where the input lies in the source's result
     */
    record Edge(int index, GradNode source, Layout place) {}

    /**
     * A function with what it needs, and the inputs to which its gradients go.
     *
     * @param writes how often each saved tensor's buffer had been written to
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Link(List<Edge> edges, GradFunction function, TensorImpl[] saved, int[] writes) {}

    private static final AtomicIntegerFieldUpdater<GradNode> USERS =
            AtomicIntegerFieldUpdater.newUpdater(GradNode.class, "users");

    /** It is null for a leaf. */
    final @Nullable String op;

    final Layout whole;
    final ScalarType dtype;

    /** The region of the {@link Checkpoint} in which this was made. */
    final Checkpoint.@Nullable Region region = OpScope.current().region;

    /** A hash of the numbers that its op was given, if it is in a region. */
    final long numbers = region == null ? 0 : region.numbers;

    /** Whether it was recorded while another thread was inside {@code noGrad}. */
    public final boolean missedNoGrad = Autograd.isBesideNoGrad();

    final List<Link> links = new ArrayList<>(2);

    /** Whether a backward pass has let go of what this node needs. */
    private boolean spent;

    /** Only a leaf has one. */
    volatile @Nullable TensorImpl grad;

    private volatile int users = 1;
    private volatile boolean escaped;

    GradNode(@Nullable String op, TensorImpl result) {
        this.op = op;
        this.whole = result.autograd.whole;
        this.dtype = result.dtype;
    }

    boolean isLeaf() {
        return op == null;
    }

    void link(GradNode source, Layout place, GradFunction.Derivative derivative) {
        link(List.of(new Edge(0, source, place)), derivative);
    }

    void link(List<Edge> edges, GradFunction function, TensorImpl... saved) {
        TensorImpl[] bare = new TensorImpl[saved.length];
        int[] writes = new int[saved.length];
        for (int k = 0; k < saved.length; k++) {
            bare[k] = saved[k].alias(saved[k].layout).retain();
            writes[k] = saved[k].buffer.writes();
            Role role = saved[k].buffer.role();
            if (role.kind() == Role.Kind.ACTIVATIONS) {
                saved[k].buffer.setRole(role.as(Role.Kind.SAVED));
            }
        }
        edges.forEach(edge -> edge.source().retain());
        links.add(new Link(edges, function, bare, writes));
        if (escaped) {
            spreadEscape();
        }
    }

    void retain() {
        USERS.incrementAndGet(this);
    }

    /** Avoids recursion, since a graph may be of any depth. */
    void release() {
        if (USERS.decrementAndGet(this) != 0) {
            return;
        }
        Deque<GradNode> dead = new ArrayDeque<>(2);
        for (GradNode node = this; node != null; node = dead.poll()) {
            node.setGrad(null);
            node.unlink(source -> {
                if (USERS.decrementAndGet(source) == 0) {
                    dead.push(source);
                }
            });
        }
    }

    /** Notes that this may die without being released, and so may all that it keeps. */
    void escape() {
        if (!escaped) {
            escaped = true;
            spreadEscape();
        }
    }

    /** The gradient, which the running op then owns too. */
    synchronized @Nullable TensorImpl borrowGrad() {
        TensorImpl current = grad;
        if (current != null) {
            OpScope.current().own(current.retain());
        }
        return current;
    }

    synchronized void setGrad(@Nullable TensorImpl fresh) {
        TensorImpl old = grad;
        if (fresh != null) {
            fresh.retain().autograd.isOfGradient = true;
            fresh.buffer.setRole(Role.GRADIENTS);
        }
        grad = fresh;
        if (fresh != null && escaped) {
            fresh.buffer.escape();
        }
        if (old != null) {
            old.release();
        }
    }

    private void spreadEscape() {
        Deque<GradNode> unseen = new ArrayDeque<>(2);
        Consumer<Object> spread = kept -> {
            if (kept instanceof TensorImpl tensor) {
                tensor.buffer.escape();
            } else if (kept instanceof GradNode source && !source.escaped) {
                source.escaped = true;
                unseen.push(source);
            }
        };
        for (GradNode node = this; node != null; node = unseen.poll()) {
            node.forEachReference(spread, spread);
        }
    }

    private synchronized void unlink(Consumer<GradNode> release) {
        while (!links.isEmpty()) {
            Link link = links.removeLast();
            for (TensorImpl tensor : link.saved()) {
                tensor.release();
            }
            link.edges().forEach(edge -> release.accept(edge.source()));
        }
    }

    /** Passes on all that this refers to. Beside a thread that changes the graph, it may miss something. */
    public void forEachReference(Consumer<Object> gradient, Consumer<Object> graph) {
        Optional.ofNullable(grad).ifPresent(gradient);
        for (Object each : links.toArray()) {
            if (each instanceof Link link) {
                link.edges().forEach(edge -> graph.accept(edge.source()));
                Arrays.stream(link.saved()).forEach(graph);
                if (link.function().isUsers()) {
                    graph.accept(link.function());
                }
            }
        }
    }

    /** Lets go of what was saved, after a backward pass. A node that saved nothing can be passed again, as in PyTorch. */
    synchronized void spend() {
        for (Link link : links) {
            spent |= link.saved().length > 0;
        }
        if (spent) {
            unlink(GradNode::release);
        }
    }

    void requireUsable() {
        if (spent) {
            throw new IllegalStateException(
                    "backward: an earlier backward() has freed what " + op
                            + " saved; compute the result again, detach() what is carried over, or call backward(true) the first time");
        }
        for (Link link : links) {
            for (int k = 0; k < link.saved().length; k++) {
                TensorImpl saved = link.saved()[k];
                if (saved.buffer.isClosed() || saved.buffer.writes() != link.writes()[k]) {
                    throw new IllegalStateException("backward: the " + saved.dtype + saved.layout + " tensor that " + op
                            + " saved was " + (saved.buffer.isClosed() ? "closed" : "changed in place")
                            + " afterwards; do that after backward(), or to a copy()");
                }
            }
        }
    }
}
