package dev.tensorrepl.tensor.core;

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

    /** The first tensor's layout, packed. Its gradient is summed in that layout. */
    final Layout whole;

    /** What last computed the values. Null while they need no gradient. */
    public @Nullable GradNode node;

    /** Set for a tensor with no elements that stands in for one inside {@code fuse}. */
    public @Nullable Traced traced;

    AutogradMeta(Layout whole) {
        this.whole = whole;
    }
}
