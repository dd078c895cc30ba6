package dev.tensorrepl.memory.context;

import org.jspecify.annotations.Nullable;

/**
 * What a block is to a model.
 *
 * @param layer the one that made it, if any did
 */
public record Role(Kind kind, @Nullable Layer layer) {
    public static final Role OTHER = new Role(Kind.OTHER, null);
    public static final Role GRADIENTS = new Role(Kind.GRADIENTS, null);
    public static final Role OPTIMIZER = new Role(Kind.OPTIMIZER, null);
    public static final Role ACTIVATIONS = new Role(Kind.ACTIVATIONS, null);
    public static final Role BACKWARD = new Role(Kind.BACKWARD, null);

    public enum Kind {
        PARAMETERS,
        GRADIENTS,
        OPTIMIZER,
        ACTIVATIONS,
        /** Activations that a graph has saved, and that no backward pass has asked for so far. */
        SAVED,
        /** Saved activations that a backward pass has asked for. */
        NEEDED,
        /** The gradients of activations. */
        BACKWARD,
        OTHER;

        public boolean isModelState() {
            return this == PARAMETERS || this == GRADIENTS || this == OPTIMIZER;
        }

        public boolean isActivation() {
            return this == ACTIVATIONS || this == SAVED || this == NEEDED || this == BACKWARD;
        }
    }

    /** A layer at one place in a model. It does not keep the layer alive. */
    public static final class Layer {
        public final @Nullable Layer parent;

        /** The way from its parent, such as {@code .blocks[3]}; for a whole model, its class. */
        public final String step;

        /** The size of the layer's latest result. */
        public volatile long outputBytes;

        /** That result's first dimension, which is mostly the batch. */
        public volatile long outputRows;

        public Layer(@Nullable Layer parent, String step) {
            this.parent = parent;
            this.step = step;
        }

        public Layer model() {
            return parent == null ? this : parent.model();
        }

        /** Returns the layer's path in its model, without the model's own name. */
        public String path() {
            return parent == null ? "" : parent.path() + step;
        }
    }

    public Role as(Kind other) {
        return other == kind ? this : new Role(other, layer);
    }
}
