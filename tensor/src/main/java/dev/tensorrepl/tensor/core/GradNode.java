package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A node of an autograd graph: an op's result, or a leaf that collects its gradient. */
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

    /** Null for a leaf. */
    final @Nullable String op;

    final Layout whole;
    final ScalarType dtype;
    final List<Link> links = new ArrayList<>(2);

    /** Whether a backward pass has let go of what this node needs. */
    private boolean spent;

    /** Of a leaf. */
    volatile @Nullable TensorImpl grad;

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
            bare[k] = saved[k].alias(saved[k].layout);
            writes[k] = saved[k].buffer.writes();
        }
        links.add(new Link(edges, function, bare, writes));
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

    /** A node that saved nothing can be passed again, as in PyTorch. */
    void release() {
        for (Link link : links) {
            spent |= link.saved().length > 0;
        }
        if (spent) {
            links.clear();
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
