package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.weaving.BorrowingMethods.TENSOR;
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
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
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
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which references of one method may be counted ones, before each element of its code. They come from parameters and
 * from calls; whatever is read from the heap has escaped already. Sets of stack positions and of variables are bits.
 */
final class DataFlow {
    /**
     * @param depth of the operand stack, in slots
     * @param counted the positions whose value may have a count
     * @param varargs those of an array of tensors that is being filled. Only the lowest copy is counted too
     * @param locals the variables whose value may have a count
     */
    record State(int depth, long counted, long varargs, long locals) {
        /** The bits of the top positions. */
        long top(int slots) {
            return (bit(slots) - 1) << (depth - slots);
        }

        State then(int pops, int pushes) {
            if (depth - pops + pushes >= Long.SIZE) {
                throw new IllegalArgumentException("the operand stack is too deep");
            }
            return new State(depth - pops + pushes, counted & ~top(pops), varargs & ~top(pops), locals);
        }

        State marking(boolean isCounted, boolean isVarargs) {
            return new State(depth, counted | (isCounted ? top(1) : 0), varargs | (isVarargs ? top(1) : 0), locals);
        }

        State withLocals(long others) {
            return new State(depth, counted, varargs, others);
        }

        boolean isTensorOnTop() {
            return (counted & ~varargs & top(1)) != 0;
        }

        boolean isFillingVarargs() {
            return (varargs & ~counted & bit(depth - 3)) != 0;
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
        this.start = model.parent().orElseThrow().methodName().equalsString(INIT_NAME) ? afterSuper() : 0;
        reach(0, new State(0, 0, 0, parameters));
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
                    case BORROWS -> result.equals(TENSOR);
                    case RUNS_LAMBDA -> !result.isPrimitive();
                    case DYNAMIC ->
                        result.equals(TENSOR)
                                || (result.equals(CD_Object)
                                        && ((state.counted
                                                                & state.top(StackEffect.of(call)
                                                                        .pops()))
                                                        != 0
                                                || isCastToTensor(next(position))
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

    private static boolean involvesOnlyNumbers(CodeElement element) {
        return switch (element) {
            case ConstantInstruction constant -> constant.typeKind() != TypeKind.REFERENCE;
            case LoadInstruction load -> load.typeKind() != TypeKind.REFERENCE;
            case InvokeInstruction call ->
                call.opcode() == Opcode.INVOKESTATIC
                        && !call.type().stringValue().matches(".*[L\\[].*");
            default -> false;
        };
    }

    private static boolean isCastToTensor(Instruction instruction) {
        return instruction instanceof TypeCheckInstruction cast && cast.type().matches(TENSOR);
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
                    reach(position(handler.handler()), new State(1, 0, 0, state.locals | after.locals));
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
        } else if (instruction.opcode() == Opcode.DUP) {
            return state.then(0, 1).marking(state.isTensorOnTop(), (state.varargs & state.top(1)) != 0);
        }
        StackEffect effect = StackEffect.of(instruction);
        long copies = state.varargs & ~state.counted & state.top(effect.pops());
        if (copies != 0 && !(instruction.opcode() == Opcode.AASTORE && state.isFillingVarargs())) {
            throw new IllegalArgumentException("an array of tensors is shared while it is being filled");
        }
        State after = state.then(effect.pops(), effect.pushes());
        return switch (instruction) {
            case LoadInstruction load ->
                after.marking(load.typeKind() == TypeKind.REFERENCE && (state.locals & bit(load.slot())) != 0, false);
            case StoreInstruction store ->
                after.withLocals(
                        (state.locals & ~overwritten(store)) | (state.isTensorOnTop() ? bit(store.slot()) : 0));
            case NewReferenceArrayInstruction array
            when at >= start && array.componentType().matches(TENSOR) -> after.marking(true, true);
            case InvokeInstruction call when yieldsCount(at, call, state) -> after.marking(true, false);
            default -> after;
        };
    }

    private void reachAll(Label otherwise, List<SwitchCase> cases, State state) {
        reach(position(otherwise), state);
        cases.forEach(each -> reach(position(each.target()), state));
    }

    private void reach(int position, State state) {
        State known = position < states.length ? states[position] : state;
        if (known != null && known.varargs != state.varargs) {
            throw new IllegalArgumentException("an array of tensors is made on one path only");
        }
        State merged = known == null
                ? state
                : new State(state.depth, known.counted | state.counted, state.varargs, known.locals | state.locals);
        if (!merged.equals(known)) {
            states[position] = merged;
            pending.set(position);
        }
    }

    private int position(Label label) {
        return positions.getOrDefault(label, code.size());
    }

    private int afterSuper() {
        int open = 1;
        int at = 0;
        for (; open > 0 && at < code.size(); at++) {
            if (code.get(at) instanceof NewObjectInstruction) {
                open++;
            } else if (code.get(at) instanceof InvokeInstruction call
                    && call.name().equalsString(INIT_NAME)) {
                open--;
            }
        }
        return at;
    }
}
