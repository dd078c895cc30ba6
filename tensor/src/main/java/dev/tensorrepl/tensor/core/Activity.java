package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.memory.context.Role;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a thread is in the middle of, which gives its new tensors their role.
 *
 * @param part the layer whose forward pass this is, or null
 * @param outer null for the one in which a thread starts
 */
public record Activity(
        Role role, @Nullable Part part, @Nullable Activity outer) {
    static final Activity NONE = new Activity(Role.OTHER, null, null);

    /** A layer, as far as this module knows one. */
    public abstract static class Part {
        private volatile @Nullable Checkpointer checkpointer;

        /** Returns the role of the activations that this makes when the given activity calls it. */
        protected abstract Role roleIn(Activity caller);
    }

    /** Runs a layer's forward pass through a checkpoint. */
    public interface Checkpointer {
        /** Runs {@code forward}, which calls the layer's method with this signature. */
        TensorHandle run(Part layer, String signature, TensorHandle x, UnaryOperator<TensorHandle> forward);
    }

    public static void setCheckpointer(Part layer, @Nullable Checkpointer checkpointer) {
        layer.checkpointer = checkpointer;
    }

    public static boolean hasCheckpointer(Part layer) {
        return layer.checkpointer != null;
    }

    public static boolean isCheckpointed(Object layer) {
        return checkpointerOf(layer) != null;
    }

    /** Returns what a forward pass that starts now must go through. Within the layer's own pass, that is nothing. */
    public static @Nullable Checkpointer checkpointerOf(Object layer) {
        Checkpointer checkpointer = layer instanceof Part part ? part.checkpointer : null;
        return checkpointer == null || isInside(layer) ? null : checkpointer;
    }

    @SuppressWarnings("ReferenceEquality") // A user's layer may have an equals of its own.
    private static boolean isInside(Object layer) {
        return OpScope.current().activity.part == layer;
    }

    /** What a layer is known as when no other one calls it. */
    public static Role.Layer asWhole(Part layer) {
        return requireNonNull(layer.roleIn(NONE).layer());
    }

    /** Starts a forward pass, if the object is a layer. Each call needs a {@link #leave}. */
    public static void enter(Object layer) {
        OpScope scope = OpScope.current();
        Activity caller = scope.activity;
        scope.activity = layer instanceof Part part
                ? new Activity(part.roleIn(caller), part, caller)
                : new Activity(caller.role, null, caller);
    }

    public static void leave(@Nullable Object result) {
        OpScope scope = OpScope.current();
        Activity ended = scope.activity;
        if (ended.part != null && ended.role.layer() != null && result instanceof TensorHandle tensor) {
            noteOutput(ended.role.layer(), tensor.impl);
        }
        scope.activity = requireNonNullElse(ended.outer, NONE);
    }

    public static void noteOutput(Role.Layer layer, TensorImpl result) {
        layer.outputBytes = result.nbytes();
        layer.outputRows = result.layout.rank() == 0 ? 0 : result.size(0);
    }

    public static <T extends @Nullable Object> T with(Role role, Supplier<T> code) {
        return new Activity(role, null, NONE).run(code);
    }

    <T extends @Nullable Object> T run(Supplier<T> code) {
        OpScope scope = OpScope.current();
        Activity before = scope.activity;
        scope.activity = this;
        try {
            return code.get();
        } finally {
            scope.activity = before;
        }
    }
}
