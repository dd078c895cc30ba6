package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.weaving.ShadowVariables.COUNTS;
import static dev.tensorrepl.tensor.weaving.ShadowVariables.TAKES_OBJECT;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.tensorrepl.tensor.counting.CountedFields;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Instruction;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/** Adds counting to a method's uses of fields and its stores into arrays. The instructions stay, and with them the JVM's errors. */
record FieldWeaver(CallingConvention convention, CodeBuilder out, ShadowVariables shadows) {
    private static final ClassDesc FIELDS = ClassDesc.of(CountedFields.class.getName());

    /** Leaves the value on the stack twice, and the upper one has a count. */
    void read(FieldInstruction access) {
        (isStatic(access) ? noOwner() : out.dup())
                .loadConstant(number(access))
                .invokestatic(FIELDS, "beforeRead", MethodTypeDesc.of(CD_void, CD_Object, CD_int))
                .with(access)
                .dup()
                .loadConstant(number(access))
                .invokestatic(FIELDS, "afterRead", MethodTypeDesc.of(CD_Object, CD_Object, CD_int));
    }

    void write(FieldInstruction access) {
        int value = shadows.spare;
        int old = value + 1;
        int counts = value + 2;
        out.astore(value);
        (isStatic(access) ? noOwner() : out.dup())
                .aload(value)
                .loadConstant(number(access))
                .invokestatic(FIELDS, "beforeWrite", MethodTypeDesc.of(CD_boolean, CD_Object, CD_Object, CD_int))
                .istore(counts);
        (isStatic(access) ? out.getstatic(access.field()) : out.dup().getfield(access.field())).astore(old);
        shadows.take(value).with(access);
        shadows.take(old)
                .iload(counts)
                .loadConstant(number(access))
                .invokestatic(FIELDS, "afterWrite", MethodTypeDesc.of(CD_void, CD_Object, CD_boolean, CD_int));
    }

    /** A component of another type escapes, since its readers take no count. */
    void writeComponent(FieldInstruction access) {
        if (convention.types().isCounted(access.typeSymbol())) {
            out.dup2().invokestatic(COUNTS, "setComponent", MethodTypeDesc.of(CD_void, CD_Object, CD_Object));
        } else {
            out.dup().invokestatic(COUNTS, "escape", TAKES_OBJECT);
        }
        out.with(access);
    }

    void writeElement(Instruction store) {
        out.astore(shadows.spare)
                .dup2()
                .aload(shadows.spare)
                .invokestatic(
                        COUNTS, "setElement", MethodTypeDesc.of(CD_void, CD_Object.arrayType(), CD_int, CD_Object));
        shadows.take(shadows.spare).with(store);
    }

    private CodeBuilder noOwner() {
        return out.getstatic(FIELDS, "STATIC", CD_Object);
    }

    private static boolean isStatic(FieldInstruction access) {
        return access.opcode() == Opcode.GETSTATIC || access.opcode() == Opcode.PUTSTATIC;
    }

    private static int number(FieldInstruction access) {
        return CountedFields.number(access.name().stringValue(), access.type().stringValue());
    }
}
