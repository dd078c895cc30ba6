package dev.tensorrepl.magics;

import dev.tensorrepl.session.Temporaries;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Internals;
import java.lang.classfile.instruction.InvokeInstruction;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Frees the tensors in the middle of an expression at once, while their memory is still in the processor's cache.
 * Public only because the code of cells calls it.
 */
public final class DeadTensors {
    private static final String TENSOR = internalName(Tensor.class);
    private static final Set<String> API = Set.of(TENSOR, internalName(Tensors.class));

    static final Temporaries RULES = new Temporaries(
            call -> isApi(call)
                    && call.type().stringValue().endsWith(")L" + TENSOR + ";")
                    && !Internals.mayReturnOld(call.name().stringValue()),
            call -> (isApi(call) && !call.name().equalsString("pointer"))
                    || (call.owner().asInternalName().equals(internalName(Probe.class))
                            && call.name().equalsString("consume")),
            DeadTensors.class);

    private DeadTensors() {}

    public static void release(@Nullable Object result, Object temporary) {
        if (!temporary.equals(result)) {
            Internals.release((Tensor) temporary);
        }
    }

    private static boolean isApi(InvokeInstruction call) {
        return API.contains(call.owner().asInternalName());
    }

    private static String internalName(Class<?> type) {
        return type.getName().replace('.', '/');
    }
}
