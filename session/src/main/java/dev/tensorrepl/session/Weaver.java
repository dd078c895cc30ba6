package dev.tensorrepl.session;

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Label;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.Opcode;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.attribute.NestMembersAttribute;
import java.lang.classfile.attribute.StackMapTableAttribute;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LineNumber;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Rewrites the code of cells: variables go to {@link Slots}, calls to {@link Checkpoint} are added, and dead results are released. */
final class Weaver {
    private static final ClassDesc CHECKPOINT = ClassDesc.of(Checkpoint.class.getName());
    private static final MethodTypeDesc TAKES_INT = MethodTypeDesc.of(CD_void, CD_int);

    /** What is added leaves the stack as it was, so the compiler's own frames stay right. */
    private static final ClassFile FILES =
            ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS, ClassFile.ShortJumpsOption.FAIL_ON_SHORT_JUMPS);

    private final Slots slots;
    private final Ownership ownership;
    private final Hooks hooks;

    Weaver(Slots slots, Ownership ownership) {
        this.slots = slots;
        this.ownership = ownership;
        this.hooks = new Hooks(ownership);
    }

    static ClassModel parse(byte[] bytes) {
        return FILES.parse(bytes);
    }

    /**
     * @param shape what earlier versions of the class had, which this one is given too
     * @param siteOfLine numbers the lines of this class from which calls are made
     */
    byte[] weave(ClassModel original, ClassShape shape, IntUnaryOperator siteOfLine) {
        try {
            return transform(original, shape, siteOfLine);
        } catch (IllegalArgumentException tooLarge) {
            return transform(original, shape, null);
        }
    }

    private byte[] transform(ClassModel original, ClassShape shape, @Nullable IntUnaryOperator siteOfLine) {
        MethodTransform weaving = (method, element) -> {
            if (element instanceof CodeModel code) {
                method.withCode(out -> rewrite(code, out, siteOfLine));
            } else {
                method.with(element);
            }
        };
        ClassTransform keeping = ClassTransform.endHandler(type -> {
            shape.missingFrom(original).forEach(method -> type.transformMethod(method, weaving));
            List<ClassDesc> members = shape.nestMembersWith(original);
            if (!members.isEmpty()) {
                type.with(NestMembersAttribute.ofSymbols(members));
            }
        });
        return FILES.transformClass(
                original, ClassTransform.transformingMethods(weaving).andThen(keeping));
    }

    /** Without {@code siteOfLine} it adds no checkpoints and releases nothing, for a method that they make too long. */
    private void rewrite(CodeModel code, CodeBuilder out, @Nullable IntUnaryOperator siteOfLine) {
        Set<Label> passed = new HashSet<>();
        int line = 0;
        if (siteOfLine != null) {
            out.invokestatic(CHECKPOINT, "poll", MTD_void);
        }
        StackUses uses = new StackUses(code, ownership);
        LastUses lastUses = new LastUses(uses, ((CodeAttribute) code).maxLocals(), hooks);
        LocalOwners locals = new LocalOwners(uses, hooks);
        for (int position = 0; position < uses.code.size(); position++) {
            CodeElement element = uses.code.get(position);
            switch (element) {
                case LabelTarget target -> passed.add(target.label());
                case LineNumber number -> line = number.line();
                case BranchInstruction jump
                when siteOfLine != null && passed.contains(jump.target()) ->
                    out.invokestatic(CHECKPOINT, "poll", MTD_void);
                case InvokeInstruction call
                when siteOfLine != null && mayReachALibrary(call) ->
                    out.loadConstant(siteOfLine.applyAsInt(line)).invokestatic(CHECKPOINT, "at", TAKES_INT);
                default -> {}
            }
            if (siteOfLine != null) {
                locals.before(position, out);
            }
            if (element instanceof FieldInstruction access && Wrappers.isVariable(access)) {
                slots.access(
                        access,
                        access.opcode() == Opcode.GETSTATIC ? uses.isLentBriefly(position) : uses.storesNew(position),
                        out);
            } else if (element instanceof InvokeInstruction call && isExit(call)) {
                MethodTypeDesc type = call.opcode() == Opcode.INVOKESTATIC
                        ? TAKES_INT
                        : TAKES_INT.insertParameterTypes(0, call.owner().asSymbol());
                out.invokestatic(CHECKPOINT, "exit", type);
            } else {
                out.with(element);
            }
            if (siteOfLine != null) {
                lastUses.after(position, element, out);
            }
        }
        code.findAttribute(Attributes.stackMapTable())
                .ifPresent(frames -> out.with(StackMapTableAttribute.of(frames.entries())));
    }

    /** Loops over {@code Math} and boxing stay as fast as in plain Java. */
    private static boolean mayReachALibrary(InvokeInstruction call) {
        return call.isInterface() || !call.owner().asInternalName().matches("java/lang/\\w+");
    }

    private static boolean isExit(InvokeInstruction call) {
        return call.name().equalsString("exit") && call.owner().asInternalName().matches("java/lang/(System|Runtime)");
    }
}
