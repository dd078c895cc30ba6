package dev.tensorrepl.tensor.counting;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.TensorHandle;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The hooks by which a woven {@code forward} goes through a checkpoint, if its layer has been told to. */
public final class Checkpoints {
    private static final MethodHandle RUN;

    static {
        try {
            RUN = MethodHandles.lookup()
                    .findStatic(
                            Checkpoints.class,
                            "run",
                            MethodType.methodType(Object.class, MethodHandle.class, int.class, Object[].class));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("run", e);
        }
    }

    private Checkpoints() {}

    /** Returns what to call in place of a method, with the same arguments. {@code input} counts the receiver as 0. */
    public static MethodHandle around(MethodHandle forward, int input) {
        return MethodHandles.insertArguments(RUN, 0, forward, input)
                .asCollector(Object[].class, forward.type().parameterCount())
                .asType(forward.type());
    }

    @SuppressWarnings("UnusedMethod") // The handle above calls it.
    private static @Nullable Object run(MethodHandle forward, int input, @Nullable Object[] arguments)
            throws Throwable {
        Activity.Part layer = (Activity.Part) requireNonNull(arguments[0]);
        Activity.Checkpointer checkpointer = Activity.checkpointerOf(layer);
        if (checkpointer == null || !(arguments[input] instanceof TensorHandle x)) {
            // Another thread has just turned it off, or the input is null.
            Activity.enter(layer);
            try {
                return forward.invokeWithArguments(arguments);
            } finally {
                Activity.leave(null);
            }
        }
        // The backward pass needs the other arguments again.
        boolean[] isInput = new boolean[arguments.length];
        for (int k = 0; k < arguments.length; k++) {
            isInput[k] = x.equals(arguments[k]);
            Counts.escape(isInput[k] ? null : arguments[k]);
            arguments[k] = isInput[k] ? null : arguments[k];
        }
        String signature = "forward" + forward.type().dropParameterTypes(0, 1).descriptorString();
        return checkpointer.run(layer, signature, x, given -> {
            @Nullable Object[] all = new Object[arguments.length];
            Arrays.setAll(all, k -> isInput[k] ? given : arguments[k]);
            return Checkpoints.<RuntimeException>invoke(forward, all);
        });
    }

    /** Lets a checked exception through, which the method's own caller is ready for. */
    @SuppressWarnings("unchecked")
    private static <E extends Throwable> TensorHandle invoke(MethodHandle forward, @Nullable Object[] arguments)
            throws E {
        try {
            return (TensorHandle) forward.invokeWithArguments(arguments);
        } catch (Throwable thrown) {
            throw (E) thrown;
        }
    }
}
