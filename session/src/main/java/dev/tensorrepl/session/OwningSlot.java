package dev.tensorrepl.session;

import static java.lang.constant.ConstantDescs.CD_void;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import org.jspecify.annotations.Nullable;

/** The slot of a variable whose value is released when it is replaced, unless anything else may have come to refer to it. */
record OwningSlot(ClassDesc slot, String name, ClassDesc type, Hooks hooks) {
    private static final int FLAGS = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    private static final String LEND = "lend";
    private static final String SHARE = "share";
    private static final String ADOPT = "adopt";
    private static final String SET = "set";

    static boolean is(Field slot) {
        return Modifier.isVolatile(slot.getModifiers());
    }

    static @Nullable Object share(Field slot) throws ReflectiveOperationException {
        return slot.getDeclaringClass().getMethod(SHARE).invoke(null);
    }

    static void access(FieldInstruction access, ClassDesc slot, boolean alone, CodeBuilder out) {
        if (access.opcode() == Opcode.GETSTATIC) {
            out.invokestatic(slot, alone ? LEND : SHARE, MethodTypeDesc.of(access.typeSymbol()));
        } else {
            out.invokestatic(slot, alone ? ADOPT : SET, MethodTypeDesc.of(CD_void, access.typeSymbol()));
        }
    }

    void define(ClassBuilder out) {
        MethodTypeDesc getter = MethodTypeDesc.of(type);
        MethodTypeDesc setter = MethodTypeDesc.of(CD_void, type);
        // Volatile, so that no thread sees a value before it sees that it is adopted.
        out.withField(name, type, FLAGS | ClassFile.ACC_VOLATILE)
                .withMethodBody(LEND, getter, FLAGS, code -> read(code, true))
                .withMethodBody(SHARE, getter, FLAGS, code -> read(code, false))
                .withMethodBody(SET, setter, FLAGS, this::write)
                .withMethodBody(ADOPT, setter, FLAGS, code -> {
                    hooks.adopt(code.aload(0));
                    write(code);
                });
    }

    private void read(CodeBuilder code, boolean briefly) {
        Label again = code.newBoundLabel();
        hooks.read(code.getstatic(slot, name, type).dup().astore(0).loadConstant(briefly ? 1 : 0));
        code.ifeq(again).aload(0).areturn();
    }

    private void write(CodeBuilder code) {
        hooks.replaced(code.getstatic(slot, name, type).aload(0).putstatic(slot, name, type));
        code.return_();
    }
}
