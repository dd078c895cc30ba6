package dev.tensorrepl.tensor.backend;

import dev.tensorrepl.tensor.Tensor;
import java.lang.invoke.MethodHandles;
import java.util.Set;
import java.util.function.Predicate;

/** What the tensor package does for the REPL without having it in its API. */
public final class Internals {
    /** Besides those that end in {@code _}. */
    private static final Set<String> RETURN_OLD = Set.of("to", "contiguous", "lock", "unlock", "grad");

    private static Predicate<Tensor> isAlone = _ -> false;
    private static Runnable warmUp = () -> {};

    private Internals() {}

    /** {@link Tensor} calls this as its class is initialized. */
    public static void provide(Predicate<Tensor> aloneTest, Runnable warming) {
        isAlone = aloneTest;
        warmUp = warming;
    }

    /** Whether a public method of this name may return a tensor that existed before. Any other returns a new object. */
    public static boolean mayReturnOld(String method) {
        return method.endsWith("_") || RETURN_OLD.contains(method);
    }

    /** For a result that provably nothing refers to. Frees it now, unless a view or a graph has ever been on it. */
    public static void release(Tensor dead) {
        if (isAlone.test(dead)) {
            dead.close();
        }
    }

    /** Gets the commonest kernels of the CPU compiled. It allocates no tensor, so it shows in no figure. */
    public static void warmUp() {
        try {
            MethodHandles.lookup().ensureInitialized(Tensor.class);
        } catch (IllegalAccessException e) {
            throw new LinkageError("Tensor is public", e);
        }
        warmUp.run();
    }
}
