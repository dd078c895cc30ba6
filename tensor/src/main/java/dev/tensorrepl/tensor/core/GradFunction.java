package dev.tensorrepl.tensor.core;

import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The backward half of an op. Every op that has a gradient, built in or a user's, gives one to {@link Autograd#record}. */
public interface GradFunction {
    /**
     * Returns one gradient for each input, or null for none. Each may still be in the shape that its input was broadcast
     * to.
     *
     * <p>They are new tensors or views of {@code grad}, which must be left unchanged. Capture no tensor: those that
     * are needed are saved, so that they can be checked and let go.
     */
    List<@Nullable TensorImpl> gradients(TensorImpl grad, TensorImpl[] saved);

    /** Whether this is a user's code, whose fields may keep tensors. */
    default boolean isUsers() {
        return false;
    }

    /** The form for one input. An op that has one of these for each input saves no more than is needed. */
    interface Derivative extends GradFunction {
        TensorImpl apply(TensorImpl grad, TensorImpl[] saved);

        @Override
        default List<@Nullable TensorImpl> gradients(TensorImpl grad, TensorImpl[] saved) {
            return Collections.singletonList(OpScope.step(() -> apply(grad, saved)));
        }
    }
}
