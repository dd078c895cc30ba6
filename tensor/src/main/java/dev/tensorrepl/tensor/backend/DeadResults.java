package dev.tensorrepl.tensor.backend;

import dev.tensorrepl.tensor.Tensor;
import java.util.Set;
import java.util.function.Predicate;

/** For a caller that can prove, as a compiler can, that nothing refers to an op's result any more. */
public final class DeadResults {
    /** Besides those that end in {@code _}. */
    private static final Set<String> RETURN_OLD = Set.of("to", "contiguous", "lock", "unlock", "grad");

    private static Predicate<Tensor> isAlone = _ -> false;

    private DeadResults() {}

    /** Whether a public method of this name may return a tensor that existed before. Any other returns a new object. */
    public static boolean mayBeOld(String method) {
        return method.endsWith("_") || RETURN_OLD.contains(method);
    }

    /** Frees the buffer now, unless a view or an autograd graph has ever been on it. */
    public static void release(Tensor dead) {
        if (isAlone.test(dead)) {
            dead.close();
        }
    }

    /** How {@link Tensor} shares that, as its class is initialized, without having it in its API. */
    public static void setAloneTest(Predicate<Tensor> test) {
        isAlone = test;
    }
}
