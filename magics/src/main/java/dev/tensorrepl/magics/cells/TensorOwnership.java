package dev.tensorrepl.magics.cells;

import dev.tensorrepl.session.runtime.Ownership;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.DeadTensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.util.Set;
import java.util.regex.Pattern;

/** Which calls of a cell make a new tensor, and which only borrow one. */
public final class TensorOwnership implements Ownership {
    private static final ClassDesc TENSOR = describe(Tensor.class);
    private static final Set<ClassDesc> API = Set.of(TENSOR, describe(Tensors.class));

    /** Final classes alone: a subclass, as of {@code Number}, may be the user's. */
    private static final Set<ClassDesc> INERT =
            Set.of(TENSOR, describe(DType.class), describe(Device.class), describe(String.class));

    private static final Pattern ARITHMETIC = Pattern.compile("java/lang/(Math|Integer|Long|Float|Double)");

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
    public boolean mayCallBack(InvokeInstruction call, int boxes) {
        // An AutogradFunction's backward is the user's.
        return call.name().equalsString("backward")
                || !(isApi(call)
                        || ARITHMETIC.matcher(call.owner().asInternalName()).matches())
                || call.typeSymbol().parameterList().stream()
                                .filter(type -> !isInert(type))
                                .count()
                        > boxes;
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
