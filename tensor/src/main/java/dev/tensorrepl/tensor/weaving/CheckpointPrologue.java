package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.weaving.BorrowingMethods.TENSOR;
import static java.lang.constant.ConstantDescs.CD_MethodHandle;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;

import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.counting.Checkpoints;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.TypeKind;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.ObjectVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.VerificationTypeInfo;
import java.lang.constant.ClassDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.MethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.AccessFlag;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a method named {@code forward} starts with, so that {@code checkpointing(true)} needs no edit of its class. */
final class CheckpointPrologue {
    private static final ClassDesc ACTIVITY = ClassDesc.of(Activity.class.getName());
    private static final ClassDesc CHECKPOINTS = ClassDesc.of(Checkpoints.class.getName());

    private CheckpointPrologue() {}

    /** Emits it if the method takes a tensor and returns one. Returns the frame that its branch needs. */
    static Optional<StackMapFrameInfo> emit(MethodModel method, CodeBuilder out) {
        MethodTypeDesc type = method.methodTypeSymbol();
        ClassModel owner = method.parent().orElseThrow();
        int input = type.parameterList().indexOf(TENSOR);
        if (input < 0
                || !type.returnType().equals(TENSOR)
                || method.flags().has(AccessFlag.PRIVATE)
                || owner.flags().has(AccessFlag.INTERFACE)
                || owner.majorVersion() < ClassFile.JAVA_7_VERSION) {
            return Optional.empty();
        }
        ClassDesc self = owner.thisClass().asSymbol();
        Label usual = out.newLabel();
        out.aload(0)
                .invokestatic(ACTIVITY, "isCheckpointed", MethodTypeDesc.of(CD_boolean, CD_Object))
                .ifeq(usual)
                .ldc(MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.VIRTUAL, self, "forward", type))
                .loadConstant(input + 1)
                .invokestatic(CHECKPOINTS, "around", MethodTypeDesc.of(CD_MethodHandle, CD_MethodHandle, CD_int))
                .aload(0);
        List<VerificationTypeInfo> locals = new ArrayList<>(List.of(ObjectVerificationTypeInfo.of(self)));
        for (int k = 0; k < type.parameterCount(); k++) {
            ClassDesc parameter = type.parameterType(k);
            out.loadLocal(TypeKind.from(parameter), out.parameterSlot(k));
            locals.add(
                    switch (TypeKind.from(parameter).asLoadable()) {
                        case INT -> SimpleVerificationTypeInfo.INTEGER;
                        case LONG -> SimpleVerificationTypeInfo.LONG;
                        case FLOAT -> SimpleVerificationTypeInfo.FLOAT;
                        case DOUBLE -> SimpleVerificationTypeInfo.DOUBLE;
                        default -> ObjectVerificationTypeInfo.of(parameter);
                    });
        }
        out.invokevirtual(CD_MethodHandle, "invokeExact", type.insertParameterTypes(0, self))
                .areturn()
                .labelBinding(usual);
        return Optional.of(StackMapFrameInfo.of(usual, locals, List.of()));
    }
}
