package dev.tensorrepl.tensor;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A step of an autograd graph: an op's result, or a leaf that collects its gradient. */
final class Step {
    /** The gradient for one input, which may still be in the shape that it was broadcast to. */
    interface Derivative {
        /**
         * Returns a new tensor or a view of {@code grad}, which it must leave unchanged. It must capture no tensor:
         * those that it needs are saved, so that they can be checked and let go.
         */
        Tensor apply(Tensor grad, Tensor[] saved);
    }

    /**
     * The way back to one input.
     *
     * @param place where the input lies in the source's result
     * @param writes how often each saved tensor's buffer had been written to
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Link(Step source, Layout place, Derivative derivative, Tensor[] saved, int[] writes) {}

    /** Null for a leaf. */
    final @Nullable String op;

    final Layout whole;
    final DType dtype;
    final List<Link> links = new ArrayList<>(2);

    /** Whether a backward pass has let go of what this step needs. */
    private boolean spent;

    /** Of a leaf. */
    volatile @Nullable Tensor grad;

    Step(@Nullable String op, Tensor result) {
        this.op = op;
        this.whole = result.lineage.whole;
        this.dtype = result.dtype;
    }

    boolean isLeaf() {
        return op == null;
    }

    void link(Step source, Layout place, Derivative derivative, Tensor... saved) {
        Tensor[] bare = new Tensor[saved.length];
        int[] writes = new int[saved.length];
        for (int k = 0; k < saved.length; k++) {
            bare[k] = saved[k].alias(saved[k].layout);
            writes[k] = saved[k].buffer.writes();
        }
        links.add(new Link(source, place, derivative, bare, writes));
    }

    /** A step that saved nothing can be passed again, as in PyTorch. */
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
                Tensor saved = link.saved()[k];
                if (saved.buffer.isClosed() || saved.buffer.writes() != link.writes()[k]) {
                    throw new IllegalStateException("backward: the " + saved.dtype + saved.layout + " tensor that " + op
                            + " saved was " + (saved.buffer.isClosed() ? "closed" : "changed in place")
                            + " afterwards; do that after backward(), or to a copy()");
                }
            }
        }
    }
}
