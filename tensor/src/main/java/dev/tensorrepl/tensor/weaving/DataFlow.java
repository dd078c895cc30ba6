package dev.tensorrepl.tensor.weaving;

import static java.lang.constant.ConstantDescs.CD_List;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.counting.Calls;
import java.lang.classfile.Attributes;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.ExceptionCatch;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.NewMultiArrayInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.classfile.instruction.NopInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.StoreInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.lang.classfile.instruction.TypeCheckInstruction;
import java.lang.constant.ClassDesc;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which references of one method may be counted ones, before each element of its code. They come from parameters,
 * calls, fields and counted arrays; whatever else is read from the heap has escaped already. Sets of stack positions and of variables are bits.
 */
final class DataFlow {
    /**
     * @param depth of the operand stack, in slots
     * @param counted the positions whose value may have a count
     * @param locals the variables whose value may have a count
     */
    record State(int depth, long counted, long locals) {
        /** The bits of the top positions. */
        long top(int slots) {
            return (bit(slots) - 1) << (depth - slots);
        }

        State then(int pops, int pushes) {
            if (depth - pops + pushes >= Long.SIZE) {
                throw new IllegalArgumentException("the operand stack is too deep");
            }
            return new State(depth - pops + pushes, counted & ~top(pops), locals);
        }

        State marking(boolean isCounted) {
            return new State(depth, counted | (isCounted ? top(1) : 0), locals);
        }

        /** After the top value has been copied to below some others. */
        State duplicating(int others) {
            long moved = counted & top(others + 1);
            long copy = isCountedOnTop() ? bit(depth - 1 - others) : 0;
            return new State(then(0, 1).depth, (counted & ~moved) | (moved << 1) | copy, locals);
        }

        State withLocals(long others) {
            return new State(depth, counted, others);
        }

        boolean isCountedOnTop() {
            return isCounted(1);
        }

        /** Whether the lowest of some top positions may have a count. */
        boolean isCounted(int slots) {
            return (counted & bit(depth - slots)) != 0;
        }
    }

    final List<CodeElement> code;
    final Map<Label, StackMapFrameInfo> frames = new HashMap<>();
    final List<ExceptionCatch> handlers = new ArrayList<>();

    /** The positions and variables that have a count anywhere. */
    long everCounted;

    long everLocal;

    /** Where counting starts. In a constructor that is after {@code super()}, which no handler may span. */
    final int start;

    private final CallingConvention convention;
    private final Map<Label, Integer> positions = new HashMap<>();
    private final @Nullable State[] states;
    private final BitSet pending = new BitSet();

    /** The calls of constructors after which the new object is on top of the stack. */
    private final BitSet constructions = new BitSet();

    /** @throws IllegalArgumentException for code that cannot be followed */
    DataFlow(CodeModel model, CallingConvention convention, long parameters) {
        this.code = model.elementList();
        this.convention = convention;
        this.states = new @Nullable State[code.size()];
        model.findAttribute(Attributes.stackMapTable())
                .ifPresent(table -> table.entries().forEach(frame -> frames.put(frame.target(), frame)));
        for (int at = 0; at < code.size(); at++) {
            if (code.get(at) instanceof LabelTarget target) {
                positions.put(target.label(), at);
            } else if (code.get(at) instanceof ExceptionCatch handler) {
                handlers.add(handler);
            }
        }
        int afterSuper = matchConstructors();
        this.start = model.parent().orElseThrow().methodName().equalsString(INIT_NAME) ? afterSuper : 0;
        reach(0, new State(0, 0, parameters));
        for (int at = 0; at >= 0; at = pending.nextSetBit(0)) {
            pending.clear(at);
            visit(at, requireNonNull(states[at]));
        }
    }

    static long bit(int index) {
        return index < Long.SIZE ? 1L << index : 0;
    }

    /** Returns null for code that is never reached. */
    @Nullable
    State before(int position) {
        return states[position];
    }

    boolean covers(ExceptionCatch handler, int position) {
        return position(handler.tryStart()) <= position && position < position(handler.tryEnd());
    }

    /** The variables that can be read after a label. The others have gone out of scope. */
    long inScope(Label label) {
        StackMapFrameInfo frame = frames.get(label);
        if (frame == null) {
            return ~0L;
        }
        long known = 0;
        int slot = 0;
        for (StackMapFrameInfo.VerificationTypeInfo type : frame.locals()) {
            known |= type == SimpleVerificationTypeInfo.TOP ? 0 : bit(slot);
            slot += slots(type);
        }
        return known;
    }

    static int slots(StackMapFrameInfo.VerificationTypeInfo type) {
        return type == SimpleVerificationTypeInfo.LONG || type == SimpleVerificationTypeInfo.DOUBLE ? 2 : 1;
    }

    /** The variables that a store overwrites. */
    static long overwritten(StoreInstruction store) {
        return bit(store.slot()) | bit(store.slot() + store.typeKind().slotSize() - 1);
    }

    /** Whether the result of the call at a position may come with a count. */
    boolean yieldsCount(int position, InvokeInstruction call, State state) {
        ClassDesc result = call.typeSymbol().returnType();
        return position >= start
                && switch (convention.kindOf(call)) {
                    case BORROWS ->
                        isCounted(result)
                                || (result.equals(CD_List)
                                        && BorrowingMethods.isLibrary(
                                                call.owner().asInternalName()));
                    case READS, ITERATES -> state.isCounted(StackEffect.of(call).pops());
                    case RUNS_LAMBDA -> !result.isPrimitive();
                    case DYNAMIC ->
                        isCounted(result)
                                || constructions.get(position)
                                || (result.equals(CD_Object)
                                        && ((state.counted
                                                                & state.top(StackEffect.of(call)
                                                                        .pops()))
                                                        != 0
                                                || isCastToCounted(next(position))
                                                || next(position).opcode() == Opcode.POP));
                    case PLAIN -> false;
                };
    }

    /** Whether a lambda that is made here is run at once and then forgotten, so that what it captures is only lent. */
    boolean isRunAtOnce(int position, InvokeDynamicInstruction lambda) {
        int at = nextAt(position);
        // The REPL notes the line before each call.
        while (at < code.size() && involvesOnlyNumbers(code.get(at))) {
            at = nextAt(at);
        }
        return at < code.size()
                && code.get(at) instanceof InvokeInstruction call
                && convention.kindOf(call) == CallingConvention.Kind.RUNS_LAMBDA
                && convention.modeOf(lambda) != Calls.PLAIN;
    }

    static boolean involvesOnlyNumbers(CodeElement element) {
        return switch (element) {
            case ConstantInstruction constant -> constant.typeKind() != TypeKind.REFERENCE;
            case LoadInstruction load -> load.typeKind() != TypeKind.REFERENCE;
            case InvokeInstruction call ->
                call.opcode() == Opcode.INVOKESTATIC
                        && !call.type().stringValue().matches(".*[L\\[].*");
            default -> false;
        };
    }

    /** Whether an instruction makes an array that is counted. */
    boolean makesArray(int position, Instruction instruction) {
        return position >= start
                && switch (instruction) {
                    case NewReferenceArrayInstruction array ->
                        isCounted(array.componentType().asSymbol());
                    case NewMultiArrayInstruction array ->
                        isCounted(array.arrayType().asSymbol());
                    default -> false;
                };
    }

    boolean readsField(int position, Instruction instruction) {
        return position >= start
                && (instruction.opcode() == Opcode.GETFIELD || instruction.opcode() == Opcode.GETSTATIC)
                && convention.countsRead((FieldInstruction) instruction);
    }

    /** How many values an instruction puts a copy of the top one under, or -1 if it does something else. */
    static int duplicates(Instruction instruction) {
        return List.of(Opcode.DUP, Opcode.DUP_X1, Opcode.DUP_X2).indexOf(instruction.opcode());
    }

    private boolean isCounted(ClassDesc type) {
        return convention.types().isCounted(type);
    }

    private boolean isCastToCounted(Instruction instruction) {
        return instruction instanceof TypeCheckInstruction cast
                && isCounted(cast.type().asSymbol());
    }

    private Instruction next(int position) {
        int at = nextAt(position);
        return at < code.size() ? (Instruction) code.get(at) : NopInstruction.of();
    }

    /** The position of the next instruction, or the end if that can be reached from elsewhere too. */
    private int nextAt(int position) {
        for (int at = position + 1; at < code.size(); at++) {
            if (code.get(at) instanceof Instruction) {
                return at;
            } else if (code.get(at) instanceof LabelTarget target && frames.containsKey(target.label())) {
                break;
            }
        }
        return code.size();
    }

    private void visit(int at, State state) {
        everCounted |= state.counted;
        everLocal |= state.locals;
        State after = switch (code.get(at)) {
            case LabelTarget target -> state.withLocals(state.locals & inScope(target.label()));
            case Instruction instruction -> after(at, instruction, state);
            default -> state;
        };
        if (code.get(at) instanceof Instruction) {
            for (ExceptionCatch handler : handlers) {
                if (covers(handler, at)) {
                    reach(position(handler.handler()), new State(1, 0, state.locals | after.locals));
                }
            }
        }
        switch (code.get(at)) {
            case BranchInstruction branch -> {
                reach(position(branch.target()), after);
                if (branch.opcode() != Opcode.GOTO && branch.opcode() != Opcode.GOTO_W) {
                    reach(at + 1, after);
                }
            }
            case TableSwitchInstruction table -> reachAll(table.defaultTarget(), table.cases(), after);
            case LookupSwitchInstruction lookup -> reachAll(lookup.defaultTarget(), lookup.cases(), after);
            case ReturnInstruction _, ThrowInstruction _ -> {}
            default -> reach(at + 1, after);
        }
    }

    private State after(int at, Instruction instruction, State state) {
        if (instruction.opcode() == Opcode.CHECKCAST) {
            return state;
        } else if (duplicates(instruction) >= 0) {
            return state.duplicating(duplicates(instruction));
        }
        StackEffect effect = StackEffect.of(instruction);
        State after = state.then(effect.pops(), effect.pushes());
        return switch (instruction) {
            case LoadInstruction load ->
                after.marking(load.typeKind() == TypeKind.REFERENCE && (state.locals & bit(load.slot())) != 0);
            case StoreInstruction store ->
                after.withLocals(
                        (state.locals & ~overwritten(store)) | (state.isCountedOnTop() ? bit(store.slot()) : 0));
            case InvokeInstruction call -> after.marking(yieldsCount(at, call, state));
            default ->
                after.marking(makesArray(at, instruction)
                        || readsField(at, instruction)
                        || (instruction.opcode() == Opcode.AALOAD && state.isCounted(2)));
        };
    }

    private void reachAll(Label otherwise, List<SwitchCase> cases, State state) {
        reach(position(otherwise), state);
        cases.forEach(each -> reach(position(each.target()), state));
    }

    private void reach(int position, State state) {
        State known = position < states.length ? states[position] : state;

        State merged = known == null
                ? state
                : new State(state.depth, known.counted | state.counted, known.locals | state.locals);
        if (!merged.equals(known)) {
            states[position] = merged;
            pending.set(position);
        }
    }

    private int position(Label label) {
        return positions.getOrDefault(label, code.size());
    }

    /** Returns the position after the first call of a constructor that no {@code new} belongs to. */
    private int matchConstructors() {
        Deque<Boolean> duplicated = new ArrayDeque<>();
        int afterSuper = code.size();
        for (int at = 0; at < code.size(); at++) {
            if (code.get(at) instanceof NewObjectInstruction) {
                duplicated.push(next(at).opcode() == Opcode.DUP);
            } else if (code.get(at) instanceof InvokeInstruction call
                    && call.name().equalsString(INIT_NAME)) {
                if (duplicated.isEmpty()) {
                    afterSuper = Math.min(afterSuper, at + 1);
                } else {
                    constructions.set(at, duplicated.pop());
                }
            }
        }
        return afterSuper;
    }
}
