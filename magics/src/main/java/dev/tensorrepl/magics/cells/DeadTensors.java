package dev.tensorrepl.magics.cells;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Internals;
import org.jspecify.annotations.Nullable;

/**
 * Frees the tensors that a cell's code is provably done with at once, while their memory is still in the processor's
 * cache. Public only because that code calls it.
 */
public final class DeadTensors {
    private DeadTensors() {}

    public static void release(@Nullable Object result, @Nullable Object dead) {
        if (dead instanceof Tensor tensor && !tensor.equals(result)) {
            Internals.get().release(tensor);
        }
    }

    public static void adopt(@Nullable Object value) {
        if (value instanceof Tensor tensor) {
            Internals.get().adopt(tensor);
        }
    }

    public static boolean read(@Nullable Object value, boolean briefly) {
        return !(value instanceof Tensor tensor) || Internals.get().read(tensor, briefly);
    }

    public static void replaced(@Nullable Object value) {
        if (value instanceof Tensor tensor) {
            Internals.get().replaced(tensor);
        }
    }
}
