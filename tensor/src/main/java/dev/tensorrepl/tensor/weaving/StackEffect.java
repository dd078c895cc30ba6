package dev.tensorrepl.tensor.weaving;

import java.lang.classfile.Instruction;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.ArrayLoadInstruction;
import java.lang.classfile.instruction.ArrayStoreInstruction;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.ConvertInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.IncrementInstruction;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.MonitorInstruction;
import java.lang.classfile.instruction.NewMultiArrayInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.classfile.instruction.NopInstruction;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.StackInstruction;
import java.lang.classfile.instruction.StoreInstruction;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.lang.classfile.instruction.TypeCheckInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/** How many slots an instruction takes off the operand stack, and how many it puts there. */
record StackEffect(int pops, int pushes) {
    static StackEffect of(Instruction instruction) {
        String name = instruction.opcode().name();
        return switch (instruction) {
            case LoadInstruction load -> new StackEffect(0, load.typeKind().slotSize());
            case StoreInstruction store -> new StackEffect(store.typeKind().slotSize(), 0);
            case ConstantInstruction constant ->
                new StackEffect(0, constant.typeKind().slotSize());
            case ConvertInstruction convert ->
                new StackEffect(convert.fromType().slotSize(), convert.toType().slotSize());
            case ArrayLoadInstruction load -> new StackEffect(2, load.typeKind().slotSize());
            case ArrayStoreInstruction store ->
                new StackEffect(2 + store.typeKind().slotSize(), 0);
            case ReturnInstruction exit -> new StackEffect(exit.typeKind().slotSize(), 0);
            case FieldInstruction field -> {
                int receiver = name.endsWith("FIELD") ? 1 : 0;
                int value = slots(field.typeSymbol());
                yield name.startsWith("GET") ? new StackEffect(receiver, value) : new StackEffect(receiver + value, 0);
            }
            case InvokeInstruction call -> of(call.typeSymbol(), call.opcode() == Opcode.INVOKESTATIC ? 0 : 1);
            case InvokeDynamicInstruction call -> of(call.typeSymbol(), 0);
            case BranchInstruction _ ->
                new StackEffect(name.startsWith("GOTO") ? 0 : name.startsWith("IF_") ? 2 : 1, 0);
            case TableSwitchInstruction _, LookupSwitchInstruction _, ThrowInstruction _, MonitorInstruction _ ->
                new StackEffect(1, 0);
            case NewObjectInstruction _ -> new StackEffect(0, 1);
            case NewPrimitiveArrayInstruction _, NewReferenceArrayInstruction _, TypeCheckInstruction _ ->
                new StackEffect(1, 1);
            case NewMultiArrayInstruction array -> new StackEffect(array.dimensions(), 1);
            case OperatorInstruction operator ->
                ofOperator(name.substring(1), operator.typeKind().slotSize());
            case StackInstruction _ -> ofShuffle(instruction.opcode());
            case IncrementInstruction _, NopInstruction _ -> new StackEffect(0, 0);
            default -> throw new IllegalArgumentException("cannot follow " + name);
        };
    }

    static int slots(ClassDesc type) {
        return TypeKind.from(type).slotSize();
    }

    private static StackEffect of(MethodTypeDesc type, int receiver) {
        int pops = receiver;
        for (ClassDesc parameter : type.parameterList()) {
            pops += slots(parameter);
        }
        return new StackEffect(pops, slots(type.returnType()));
    }

    /** Finds an operator's effect by its name without the letter of its type. */
    private static StackEffect ofOperator(String name, int size) {
        return switch (name) {
            case "RRAYLENGTH", "NEG" -> new StackEffect(size, size);
            case "SHL", "SHR", "USHR" -> new StackEffect(size + 1, size);
            case "CMP", "CMPL", "CMPG" -> new StackEffect(2 * size, 1);
            default -> new StackEffect(2 * size, size);
        };
    }

    private static StackEffect ofShuffle(Opcode opcode) {
        return switch (opcode) {
            case POP -> new StackEffect(1, 0);
            case POP2 -> new StackEffect(2, 0);
            case DUP -> new StackEffect(1, 2);
            case DUP_X1 -> new StackEffect(2, 3);
            case DUP_X2 -> new StackEffect(3, 4);
            case DUP2 -> new StackEffect(2, 4);
            case DUP2_X1 -> new StackEffect(3, 5);
            case DUP2_X2 -> new StackEffect(4, 6);
            default -> new StackEffect(2, 2);
        };
    }
}
