package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.weaving.BorrowingMethods.LIBRARY;
import static dev.tensorrepl.tensor.weaving.BorrowingMethods.TENSOR;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;

import dev.tensorrepl.tensor.counting.Calls;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.AccessFlag;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How woven methods call each other: arguments are borrowed, and a result is handed to a caller that expects it. Which
 * methods follow that depends on their signatures alone, so it stays true when a class is redefined.
 *
 * @param type the class that is being woven
 */
record CallingConvention(ClassModel type, BorrowingMethods borrowers) {
    /** How the REPL's classes that store variables are named. Their accessors follow the convention. */
    private static final String SLOT = "REPL/$Slot$";

    private static final Set<ClassDesc> SUPERTYPES = Set.of(
            CD_Object,
            ClassDesc.of("java.lang.AutoCloseable"),
            ClassDesc.ofInternalName(LIBRARY + "core/TensorHandle"));

    enum Kind {
        /** The callee is known to follow the convention. */
        BORROWS,
        /** Runs its one argument, returns what that does, and keeps neither. */
        RUNS_LAMBDA,
        /** The callee may follow the convention, which {@link Calls} knows at run time. */
        DYNAMIC,
        PLAIN
    }

    Kind kindOf(InvokeInstruction call) {
        String owner = call.owner().asInternalName();
        String name = call.name().stringValue();
        if (borrowers.has(owner, name) || (owner.startsWith(SLOT) && mentionsTensor(call.typeSymbol()))) {
            return Kind.BORROWS;
        } else if (owner.equals(LIBRARY + "Tensors") && name.equals("noGrad")) {
            return Kind.RUNS_LAMBDA;
        }
        boolean plain = name.equals(INIT_NAME)
                || owner.startsWith("[")
                || owner.startsWith(SLOT)
                || (owner.startsWith("java/")
                        && !owner.startsWith("java/util/function/")
                        && !owner.endsWith("/Callable"));
        return plain ? Kind.PLAIN : Kind.DYNAMIC;
    }

    /** Returns one of the modes of {@link Calls}. A parameter of a wider type than a tensor's is not followed. */
    int modeOf(MethodModel method) {
        MethodTypeDesc signature = specific(method);
        if (method.code().isEmpty()
                || method.methodName().equalsString(INIT_NAME)
                || !mentionsTensor(signature)
                || signature.parameterList().stream().anyMatch(CallingConvention::isWider)) {
            return Calls.PLAIN;
        }
        return signature.returnType().equals(TENSOR) ? Calls.HANDS_OVER : Calls.LENDS;
    }

    /** The variables that a method is lent tensors in. */
    List<Integer> parameters(MethodModel method) {
        List<Integer> slots = new ArrayList<>();
        int slot = method.flags().has(AccessFlag.STATIC) ? 0 : 1;
        for (ClassDesc parameter : method.methodTypeSymbol().parameterList()) {
            if (parameter.equals(TENSOR) || isWider(parameter)) {
                slots.add(slot);
            }
            slot += StackEffect.slots(parameter);
        }
        return modeOf(method) == Calls.PLAIN ? List.of() : slots;
    }

    /** The method that a lambda or a method reference leads to. Null for any other dynamic call. */
    static @Nullable DirectMethodHandleDesc targetOf(InvokeDynamicInstruction call) {
        return call.bootstrapMethod().methodName().equals("metafactory")
                        && call.bootstrapMethod().owner().displayName().endsWith("LambdaMetafactory")
                ? (DirectMethodHandleDesc) call.bootstrapArgs().get(1)
                : null;
    }

    /** The mode of a lambda that is made in this class. */
    int modeOf(InvokeDynamicInstruction lambda) {
        DirectMethodHandleDesc target = targetOf(lambda);
        if (target == null) {
            return Calls.PLAIN;
        }
        String owner = target.owner().descriptorString();
        if (owner.startsWith("L" + LIBRARY)
                && borrowers.has(owner.substring(1, owner.length() - 1), target.methodName())) {
            return target.invocationType().returnType().equals(TENSOR) ? Calls.HANDS_OVER : Calls.LENDS;
        }
        return type.methods().stream()
                .filter(method -> type.thisClass().matches(target.owner())
                        && method.methodName().equalsString(target.methodName())
                        && method.methodType().equalsString(target.lookupDescriptor())
                        && (method.flags().has(AccessFlag.PRIVATE)
                                || method.flags().has(AccessFlag.STATIC)))
                .mapToInt(this::modeOf)
                .findFirst()
                .orElse(Calls.PLAIN);
    }

    /** A bridge passes its arguments on to a method with narrower types, which decides for it. */
    private MethodTypeDesc specific(MethodModel method) {
        MethodTypeDesc own = method.methodTypeSymbol();
        if (method.methodName().equalsString("do_it$Aux")) {
            // JShell's initializer of a variable with an inferred type, whose one caller is in the same class.
            return MethodTypeDesc.of(TENSOR);
        } else if (!method.flags().has(AccessFlag.BRIDGE)) {
            return own;
        }
        return method.code().stream()
                .flatMap(CodeModel::elementStream)
                .flatMap(element ->
                        element instanceof InvokeInstruction call && call.name().equals(method.methodName())
                                ? Stream.of(call.typeSymbol())
                                : Stream.empty())
                .findFirst()
                .orElse(own);
    }

    private static boolean isWider(ClassDesc parameter) {
        return SUPERTYPES.contains(parameter);
    }

    private static boolean mentionsTensor(MethodTypeDesc signature) {
        return signature.returnType().equals(TENSOR)
                || signature.parameterList().contains(TENSOR);
    }
}
