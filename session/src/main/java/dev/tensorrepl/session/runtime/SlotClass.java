package dev.tensorrepl.session.runtime;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_VarHandle;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import org.jspecify.annotations.Nullable;

/**
 * Generates the class behind a {@link Slot}: a static field, a flag that says whether it is filled, and accessors that
 * are small enough to be inlined. The flag is a plain field, so that the JIT takes its test out of loops.
 *
 * @param hooks for a value of which the variable has a count
 */
record SlotClass(
        String className,
        String name,
        ClassDesc type,
        @Nullable Hooks hooks) {
    /** Reflection on this field ends the counting of all that have its name, so no user's field should. */
    static final String VALUE = "$value";

    static final String FILLED = "filled";
    static final String STORE = "store";

    private static final int FLAGS = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    private static final String HOLDS_NULL = "holdsNull";
    private static final String FILL = "fill";
    private static final String SET = "set";
    private static final MethodTypeDesc TEST = MethodTypeDesc.of(CD_boolean);
    private static final MethodTypeDesc TAKES_CLASS = MethodTypeDesc.of(CD_void, CD_Class);

    /** Emits what stands in for reading or writing the variable's field. */
    void access(Opcode opcode, CodeBuilder out) {
        if (opcode == Opcode.GETSTATIC) {
            out.invokestatic(self(), getter(), MethodTypeDesc.of(type));
        } else {
            out.invokestatic(self(), SET, setter());
        }
    }

    /** The getter is named after the variable, since the JVM's message for a null quotes it. */
    String getter() {
        return "get$" + name;
    }

    byte[] build() {
        return ClassFile.of().build(self(), out -> {
            // Volatile, so that a thread which finds its value freed finds the next one.
            out.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_FINAL)
                    .withField(VALUE, type, FLAGS | (hooks == null ? 0 : ClassFile.ACC_VOLATILE))
                    .withField(FILLED, CD_boolean, FLAGS)
                    .withMethodBody(SET, setter(), FLAGS, this::set)
                    .withMethodBody(FILL, setter(), FLAGS, this::fill);
            if (type.isPrimitive()) {
                out.withMethodBody(getter(), MethodTypeDesc.of(type), FLAGS, this::getPrimitive);
            } else {
                out.withMethodBody(getter(), MethodTypeDesc.of(type), FLAGS, this::getReference)
                        .withMethodBody(HOLDS_NULL, TEST, FLAGS, this::holdsNull);
            }
            if (hooks != null) {
                // Synchronized, so that two writers do not both release the old value.
                out.withMethodBody(STORE, setter(), FLAGS | ClassFile.ACC_SYNCHRONIZED, code -> {
                    hooks.retain(code.getstatic(self(), VALUE, type).aload(0));
                    hooks.release(code.checkcast(type).putstatic(self(), VALUE, type));
                    code.return_();
                });
            }
        });
    }

    private void getPrimitive(CodeBuilder code) {
        requireFilled(code);
        code.getstatic(self(), VALUE, type).return_(TypeKind.from(type));
    }

    /** Only a null can be a default, so any other value is read without the flag. */
    private void getReference(CodeBuilder code) {
        Label again = code.newBoundLabel();
        Label found = code.newLabel();
        code.getstatic(self(), VALUE, type).astore(0);
        if (hooks != null) {
            hooks.read(code.aload(0));
            code.ifeq(again);
        }
        code.aload(0).ifnonnull(found).invokestatic(self(), HOLDS_NULL, TEST).ifeq(again);
        code.labelBinding(found).aload(0).areturn();
    }

    /** Returns false if another thread has filled the slot since the null was read. */
    private void holdsNull(CodeBuilder code) {
        code.invokestatic(CD_VarHandle, "acquireFence", MTD_void);
        requireFilled(code);
        code.invokestatic(CD_VarHandle, "acquireFence", MTD_void)
                .getstatic(self(), VALUE, type)
                .ifThen(Opcode.IFNULL, isNull -> isNull.iconst_1().ireturn())
                .iconst_0()
                .ireturn();
    }

    private void requireFilled(CodeBuilder code) {
        code.getstatic(self(), FILLED, CD_boolean)
                .ifThen(
                        Opcode.IFEQ,
                        empty -> empty.ldc(self()).invokestatic(StaleCodeGuard.CLASS, "read", TAKES_CLASS));
    }

    private void set(CodeBuilder code) {
        code.getstatic(self(), FILLED, CD_boolean)
                .ifThen(
                        Opcode.IFEQ,
                        empty -> argument(empty)
                                .invokestatic(self(), FILL, setter())
                                .return_());
        store(code).return_();
    }

    private CodeBuilder store(CodeBuilder code) {
        return hooks == null
                ? argument(code).putstatic(self(), VALUE, type)
                : argument(code).invokestatic(self(), STORE, setter());
    }

    private void fill(CodeBuilder code) {
        store(code.ldc(self()).invokestatic(StaleCodeGuard.CLASS, "write", TAKES_CLASS))
                .invokestatic(CD_VarHandle, "releaseFence", MTD_void)
                .iconst_1()
                .putstatic(self(), FILLED, CD_boolean)
                .return_();
    }

    private CodeBuilder argument(CodeBuilder code) {
        return code.loadLocal(TypeKind.from(type), 0);
    }

    private MethodTypeDesc setter() {
        return MethodTypeDesc.of(CD_void, type);
    }

    private ClassDesc self() {
        return ClassDesc.of(className);
    }
}
