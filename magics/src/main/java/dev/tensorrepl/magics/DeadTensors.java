package dev.tensorrepl.magics;

import dev.tensorrepl.session.Ownership;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Internals;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Frees the tensors that a cell's code is provably done with at once, while their memory is still in the processor's
 * cache. Public only because that code calls it.
 */
public final class DeadTensors implements Ownership {
    private static final ClassDesc TENSOR = describe(Tensor.class);
    private static final Set<ClassDesc> API = Set.of(TENSOR, describe(Tensors.class));
    private static final Set<ClassDesc> INERT = Set.of(
            TENSOR, describe(DType.class), describe(Device.class), describe(String.class), describe(Number.class));
    private static final Pattern ARITHMETIC = Pattern.compile("java/lang/(Math|Integer|Long|Float|Double)");

    DeadTensors() {}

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

    @Override
    public ClassDesc type() {
        return TENSOR;
    }

    @Override
    public boolean isNew(InvokeInstruction call) {
        return isApi(call)
                && call.typeSymbol().returnType().equals(TENSOR)
                && !Internals.mayReturnOld(call.name().stringValue());
    }

    @Override
    public boolean borrows(InvokeInstruction call) {
        return (isApi(call) && !call.name().equalsString("pointer"))
                || (call.owner().matches(describe(Probe.class)) && call.name().equalsString("consume"));
    }

    @Override
    public boolean mayCallBack(InvokeInstruction call) {
        return !(isApi(call)
                        || ARITHMETIC.matcher(call.owner().asInternalName()).matches())
                || !call.typeSymbol().parameterList().stream().allMatch(DeadTensors::isInert);
    }

    @Override
    public Class<?> hooks() {
        return DeadTensors.class;
    }

    private static boolean isInert(ClassDesc type) {
        return type.isArray() ? isInert(type.componentType()) : type.isPrimitive() || INERT.contains(type);
    }

    private static boolean isApi(InvokeInstruction call) {
        return API.contains(call.owner().asSymbol());
    }

    private static ClassDesc describe(Class<?> type) {
        return ClassDesc.of(type.getName());
    }
}
