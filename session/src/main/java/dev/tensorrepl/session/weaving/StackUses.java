package dev.tensorrepl.session.weaving;

import dev.tensorrepl.session.runtime.Ownership;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.classfile.Attributes;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Follows the values on one method's operand stack. Only straight code is followed, so nothing that was missed matters. */
final class StackUses {
    static final int UNKNOWN = -1;

    private static final Pattern BOX = Pattern.compile("Ljava/lang/(Byte|Short|Integer|Long|Float|Double);");
    private static final Pattern NOT_USERS = Pattern.compile("(java|dev/tensorrepl)/.*");

    final List<CodeElement> code;

    /** The types that the verifier knows wherever paths meet. */
    final Map<Label, StackMapFrameInfo> frames = new HashMap<>();

    private final Ownership rules;

    StackUses(CodeModel model, Ownership rules) {
        this.code = model.elementList();
        this.rules = rules;
        model.findAttribute(Attributes.stackMapTable())
                .ifPresent(table -> table.entries().forEach(frame -> frames.put(frame.target(), frame)));
    }

    boolean makesNew(int position) {
        return code.get(position) instanceof InvokeInstruction call && rules.isNew(call);
    }

    /** Whether what an instruction stores is null, or a result that nothing else has seen. */
    boolean storesNew(int store) {
        int at = store - 1;
        while (at >= 0 && !isJoin(at) && !(code.get(at) instanceof Instruction)) {
            at--;
        }
        return at >= 0 && (makesNew(at) || is(at, Opcode.ACONST_NULL));
    }

    /** The position of the instruction that takes a value off the stack, given that of the one that pushed it. */
    int userOf(int push) {
        int above = 0;
        for (int at = push + 1; at < code.size() && !isJoin(at); at++) {
            if (code.get(at) instanceof Instruction instruction) {
                Effect effect = effectOf(instruction);
                if (effect == null || effect.pops() > above) {
                    return effect == null ? UNKNOWN : at;
                }
                above += effect.pushes() - effect.pops();
            }
        }
        return UNKNOWN;
    }

    /** Whether an instruction keeps nothing that it takes off the stack, other than as its result. */
    boolean borrows(int user) {
        return user != UNKNOWN
                && (code.get(user) instanceof InvokeInstruction call ? rules.borrows(call) : is(user, Opcode.POP));
    }

    /** Whether a value that is pushed here is forgotten once it has been used. */
    boolean isLent(int push) {
        int user = userOf(push);
        return borrows(user)
                && (!(code.get(user) instanceof InvokeInstruction call)
                        || !call.typeSymbol().returnType().equals(rules.type())
                        || rules.isNew(call)
                        || isLent(user));
    }

    /** Whether, besides, none of the user's code can run before it is forgotten. */
    boolean isLentBriefly(int push) {
        if (!isLent(push)) {
            return false;
        }
        int user = userOf(push);
        boolean handedOn = code.get(user) instanceof InvokeInstruction call
                && call.typeSymbol().returnType().equals(rules.type())
                && !rules.isNew(call);
        return IntStream.rangeClosed(push + 1, user).noneMatch(at -> mayRunUsersCode(push, at))
                && (!handedOn || isLentBriefly(user));
    }

    /** @param from no argument that was pushed before this position is looked at */
    private boolean mayRunUsersCode(int from, int position) {
        return switch (code.get(position)) {
            case InvokeInstruction call ->
                rules.mayCallBack(call, (int) IntStream.range(from, position)
                        .filter(at -> pushesBox(at) && userOf(at) == position)
                        .count());
            // The first read of a class's static field runs its initializer, and a library's may call a cell's code.
            case FieldInstruction field ->
                field.opcode() == Opcode.GETSTATIC
                        && !Wrappers.isVariable(field)
                        && !NOT_USERS.matcher(field.owner().asInternalName()).matches();
            default -> false;
        };
    }

    private boolean pushesBox(int position) {
        return switch (code.get(position)) {
            case InvokeInstruction call -> isBox(call.typeSymbol().returnType());
            case FieldInstruction field -> isBox(field.typeSymbol());
            default -> false;
        };
    }

    private static boolean isBox(ClassDesc type) {
        return BOX.matcher(type.descriptorString()).matches();
    }

    private boolean isJoin(int position) {
        return code.get(position) instanceof LabelTarget target && frames.containsKey(target.label());
    }

    private boolean is(int position, Opcode opcode) {
        return code.get(position) instanceof Instruction instruction && instruction.opcode() == opcode;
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
                                        .mapToInt(StackUses::slots)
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

    static int slots(StackMapFrameInfo.VerificationTypeInfo type) {
        return type == StackMapFrameInfo.SimpleVerificationTypeInfo.LONG
                        || type == StackMapFrameInfo.SimpleVerificationTypeInfo.DOUBLE
                ? 2
                : 1;
    }

    private static int slots(ClassDesc type) {
        return TypeKind.from(type).slotSize();
    }
}
