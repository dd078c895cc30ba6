package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Bridge;
import dev.tensorrepl.nn.ops.Compositions;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Checkpoint;
import dev.tensorrepl.tensor.core.TensorHandle;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.counting.Calls;
import dev.tensorrepl.tensor.ops.Closeness;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs functions and layers through a {@link Checkpoint}. */
final class Checkpointing {
    private Checkpointing() {}

    static TensorImpl run(UnaryOperator<TensorImpl> function, TensorImpl x) {
        return Checkpoint.run(function, Compositions::checksum, Closeness::equal, TensorImpl.argument("checkpoint", x));
    }

    /** Runs a method of a user's layer. */
    static TensorHandle run(
            Activity.Part layer, String signature, TensorHandle x, UnaryOperator<TensorHandle> forward) {
        return Bridge.op(() -> {
            Activity.enter(layer);
            try {
                return run(
                        input ->
                                Bridge.call("forward", layer, signature, input, given -> (Tensor) forward.apply(given)),
                        unwrap(x));
            } finally {
                Activity.leave(null);
            }
        });
    }

    /** Only a woven method asks whether to go through a checkpoint. */
    static void requireWovenForward(Layer layer) {
        Class<?> owner = Stream.<Class<?>>iterate(layer.getClass(), type -> type != Layer.class, Class::getSuperclass)
                .filter(type -> Stream.of(type.getDeclaredMethods())
                        .anyMatch(method -> method.getName().equals("forward")
                                && method.getReturnType() == Tensor.class
                                && List.of(method.getParameterTypes()).contains(Tensor.class)
                                && (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC)) == 0))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        "checkpointing: " + layer.name() + " has no forward that takes a tensor and returns one"));
        if (!Calls.isDeclared(owner.getClassLoader(), owner.getName())) {
            throw new IllegalStateException("checkpointing: " + layer.name()
                    + " was loaded without tensor.jar as -javaagent; call checkpoint(layer::forward, x) instead");
        }
    }
}
