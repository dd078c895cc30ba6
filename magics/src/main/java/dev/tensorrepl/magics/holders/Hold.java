package dev.tensorrepl.magics.holders;

import dev.tensorrepl.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * One way in which a root keeps a buffer.
 *
 * @param tensor the tensor at the end of the route; null if the buffer is held bare, or from a stack
 */
record Hold(Route route, @Nullable Tensor tensor, Via via) {
    /** What comes last on the way to the tensor. */
    enum Via {
        /** The user's own objects. */
        REFERENCE,
        /** Another tensor, whose gradient this is. */
        GRADIENT,
        /** Another tensor, whose autograd graph keeps this. */
        GRAPH
    }

    Root root() {
        return route.shape.root;
    }
}
