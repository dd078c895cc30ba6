package dev.tensorrepl.session;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.util.stream.Collectors.toSet;

import java.lang.classfile.Attributes;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.instruction.ArrayLoadInstruction;
import java.lang.classfile.instruction.ArrayStoreInstruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.ConvertInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.classfile.instruction.StackInstruction;
import java.lang.classfile.instruction.TypeCheckInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the results in a method that never leave the operand stack: each is dropped, or lent to one call, as the first
 * of {@code a.f().g()} is. Only straight code is followed, so nothing that was missed matters.
 */
final class LastUses {
    private static final MethodTypeDesc RELEASE = MethodTypeDesc.of(CD_void, CD_Object, CD_Object);

    private final ClassDesc releaser;

    /** By position in the code: the local variable that keeps a call's result, and those to release after a use. */
    private final Map<Integer, Integer> kept = new HashMap<>();

    private final Map<Integer, List<Integer>> released = new HashMap<>();

    LastUses(CodeModel model, List<CodeElement> code, Temporaries rules) {
        this.releaser = ClassDesc.of(rules.releaser().getName());
        // The frames at which paths meet do not know our variables.
        Set<Label> joins = model.findAttribute(Attributes.stackMapTable()).stream()
                .flatMap(table -> table.entries().stream())
                .map(StackMapFrameInfo::target)
                .collect(toSet());
        Deque<Integer> open = new ArrayDeque<>();
        for (int at = 0; at < code.size(); at++) {
            int use = code.get(at) instanceof InvokeInstruction call
                            && rules.isNew().test(call)
                    ? findUse(code, at, joins)
                    : -1;
            if (use >= 0
                    && (code.get(use) instanceof InvokeInstruction user
                            ? rules.borrows().test(user)
                            : ((Instruction) code.get(use)).opcode() == Opcode.POP)) {
                while (!open.isEmpty() && open.peek() <= at) {
                    open.pop();
                }
                int slot = ((CodeAttribute) model).maxLocals() + open.size();
                open.push(use);
                kept.put(at, slot);
                released.computeIfAbsent(use, _ -> new ArrayList<>()).add(slot);
            }
        }
    }

    /** Emits what follows the element at a position. It leaves the stack as it was. */
    void after(int position, CodeElement element, CodeBuilder out) {
        for (int slot : released.getOrDefault(position, List.of())) {
            if (element instanceof InvokeInstruction call
                    && !call.typeSymbol().returnType().isPrimitive()) {
                out.dup();
            } else {
                out.aconst_null();
            }
            out.aload(slot).invokestatic(releaser, "release", RELEASE);
        }
        Integer slot = kept.get(position);
        if (slot != null) {
            out.dup().astore(slot);
        }
    }

    /** The position of the instruction that takes a call's result off the stack, or -1. */
    private static int findUse(List<CodeElement> code, int call, Set<Label> joins) {
        int above = 0;
        for (int at = call + 1; at < code.size(); at++) {
            if (code.get(at) instanceof LabelTarget target && joins.contains(target.label())) {
                return -1;
            } else if (code.get(at) instanceof Instruction instruction) {
                Effect effect = effectOf(instruction);
                if (effect == null || effect.pops() > above) {
                    return effect == null ? -1 : at;
                }
                above += effect.pushes() - effect.pops();
            }
        }
        return -1;
    }

    /** In slots of the stack. */
    private record Effect(int pops, int pushes) {}

    /** Null for what is not followed. */
    private static @Nullable Effect effectOf(Instruction instruction) {
        return switch (instruction) {
            case LoadInstruction load -> new Effect(0, load.typeKind().slotSize());
            case ConstantInstruction constant ->
                new Effect(0, constant.typeKind().slotSize());
            case ConvertInstruction convert ->
                new Effect(convert.fromType().slotSize(), convert.toType().slotSize());
            case FieldInstruction field
            when field.opcode() == Opcode.GETSTATIC || field.opcode() == Opcode.GETFIELD ->
                new Effect(field.opcode() == Opcode.GETFIELD ? 1 : 0, slots(field.typeSymbol()));
            case InvokeInstruction call ->
                new Effect(
                        call.typeSymbol().parameterList().stream()
                                        .mapToInt(LastUses::slots)
                                        .sum()
                                + (call.opcode() == Opcode.INVOKESTATIC ? 0 : 1),
                        slots(call.typeSymbol().returnType()));
            case OperatorInstruction operator
            when operator.opcode().name().matches(".(ADD|SUB|MUL|DIV|REM)") ->
                new Effect(
                        2 * operator.typeKind().slotSize(), operator.typeKind().slotSize());
            case ArrayLoadInstruction load -> new Effect(2, load.typeKind().slotSize());
            case ArrayStoreInstruction store -> new Effect(2 + store.typeKind().slotSize(), 0);
            case NewPrimitiveArrayInstruction _, NewReferenceArrayInstruction _, TypeCheckInstruction _ ->
                new Effect(1, 1);
            case StackInstruction stack when stack.opcode() == Opcode.DUP -> new Effect(1, 2);
            case StackInstruction stack when stack.opcode() == Opcode.POP -> new Effect(1, 0);
            default -> null;
        };
    }

    private static int slots(ClassDesc type) {
        return TypeKind.from(type).slotSize();
    }
}
