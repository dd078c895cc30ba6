package dev.tensorrepl.tensor;

import org.jspecify.annotations.Nullable;

/**
 * What a tensor and its views share for autograd. Views add nothing to a graph: each knows its place in the whole, and
 * its gradient goes to that place. So a write through any of them is seen by all.
 */
final class Lineage {
    /** The first tensor's layout, packed. Its gradient is summed in that layout. */
    final Layout whole;

    /** What last computed the values. Null while they need no gradient. */
    @Nullable
    Step step;

    /** Set for a tensor with no elements that stands in for one inside {@code fuse}. */
    Trace.@Nullable Value traced;

    Lineage(Layout whole) {
        this.whole = whole;
    }
}
