package dev.tensorrepl.nn.ops;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.counting.Calls;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Passes tensors between the public classes and the ops, and keeps their counts right. */
public final class Bridge {
    private Bridge() {}

    /** Every public method that returns a tensor starts here, since woven code counts on it. */
    public static Tensor op(Supplier<TensorImpl> op) {
        return (Tensor) OpScope.result(op).handle();
    }

    /** Lets a tensor escape, because it goes into a field, a collection or a user's code. */
    public static Tensor escaped(TensorImpl x) {
        return (Tensor) x.escape().handle();
    }

    /** Calls a method that may be a user's, as woven code would. The running op owns the result. */
    public static TensorImpl call(
            String name, Object receiver, String signature, TensorImpl x, UnaryOperator<Tensor> method) {
        int mode = Calls.modeOf(receiver.getClass(), signature);
        Tensor argument = Calls.lends(mode) ? (Tensor) x.handle() : escaped(x);
        OpScope scope = OpScope.current();
        scope.expected = Calls.handsOver(mode);
        try {
            TensorImpl result =
                    TensorImpl.unwrap(requireNonNull(method.apply(argument), () -> name + ": it returned null"));
            if (Calls.handsOver(mode)) {
                scope.own(result);
            }
            return result;
        } finally {
            scope.expected = false;
        }
    }
}
