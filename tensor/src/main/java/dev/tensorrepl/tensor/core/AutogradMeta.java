package dev.tensorrepl.tensor.core;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * What a tensor and its views share for autograd. Views add nothing to a graph: each knows its place in the whole, and
 * its gradient goes to that place. So a write through any of them is seen by all.
 */
public final class AutogradMeta {
    /** What a tensor with no elements stands for. */
    public interface Traced {
        /** Why an op that needs the elements cannot have them. */
        IllegalStateException refusal(String op);
    }

    private static final AtomicIntegerFieldUpdater<AutogradMeta> TENSORS =
            AtomicIntegerFieldUpdater.newUpdater(AutogradMeta.class, "tensors");

    /** The first tensor's layout, packed. Its gradient is summed in that layout. */
    final Layout whole;

    /** What last computed the values. Null while they need no gradient. */
    public @Nullable GradNode node;

    /** Set for a tensor with no elements that stands in for one inside {@code fuse}. */
    public @Nullable Traced traced;

    /** A gradient that gets a graph may come to keep its own leaf, and counts cannot free a cycle. */
    boolean isOfGradient;

    /** Set for a parameter whose layer has gone on with a copy. */
    public boolean replaced;

    /** The number of tensors that share this, besides the first. */
    private volatile int tensors;

    private volatile boolean escaped;

    AutogradMeta(Layout whole) {
        this.whole = whole;
    }

    void retain() {
        TENSORS.incrementAndGet(this);
    }

    void release() {
        // A sole tensor needs no atomic update, since only it could make another view.
        if ((tensors == 0 || TENSORS.getAndDecrement(this) == 0) && node != null) {
            node.release();
        }
    }

    boolean hasEscaped() {
        return escaped;
    }

    void escape() {
        escaped = true;
        GradNode current = node;
        if (current != null) {
            current.escape();
        }
    }

    /** Takes over the count that a new node starts with. */
    synchronized void setNode(GradNode fresh) {
        GradNode old = node;
        node = fresh;
        if (escaped || isOfGradient) {
            fresh.escape();
        }
        if (old != null) {
            old.release();
        }
    }
}
