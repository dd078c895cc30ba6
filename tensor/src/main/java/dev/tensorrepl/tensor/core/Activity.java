package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.memory.context.Role;
import java.util.function.Supplier;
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
        /** Returns the role of the activations that this makes when the given activity calls it. */
        protected abstract Role roleIn(Activity caller);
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
            ended.role.layer().outputBytes = tensor.impl.nbytes();
        }
        scope.activity = requireNonNullElse(ended.outer, NONE);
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
