package dev.tensorrepl.session.weaving;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.session.runtime.Hooks;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.ExceptionCatch;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.StoreInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Releases the value of a local variable when that is assigned again or ends, if on every path to there it was given a
 * new result and has only lent it. Sets of variables are bits, so only the first 64 are followed.
 */
final class LocalOwners {
    private final StackUses uses;
    private final Hooks hooks;
    private final Map<Label, Integer> positions = new HashMap<>();

    /** By position: the variables that are sole owners on every path to it. */
    private final long[] owners;

    /** By position: those that are to be released just before it. */
    private final long[] ending;

    private final BitSet reached = new BitSet();
    private final BitSet pending = new BitSet();

    LocalOwners(StackUses uses, Hooks hooks) {
        this.uses = uses;
        this.hooks = hooks;
        this.owners = new long[uses.code.size() + 1];
        this.ending = new long[owners.length];
        if (IntStream.range(0, uses.code.size()).anyMatch(uses::makesNew)) {
            solve();
        }
    }

    /** Emits what precedes the element at a position. It leaves the stack as it was. */
    void before(int position, CodeBuilder out) {
        for (long left = ending[position]; left != 0; left &= left - 1) {
            hooks.release(out.aconst_null().aload(Long.numberOfTrailingZeros(left)));
        }
    }

    private void solve() {
        for (int at = 0; at < uses.code.size(); at++) {
            if (uses.code.get(at) instanceof LabelTarget target) {
                positions.put(target.label(), at);
            }
        }
        reach(0, 0);
        for (CodeElement element : uses.code) {
            if (element instanceof ExceptionCatch handler) {
                jump(handler.handler(), 0);
            }
        }
        for (int at = pending.nextSetBit(0); at >= 0; at = pending.nextSetBit(0)) {
            pending.clear(at);
            visit(at, owners[at]);
        }
    }

    private void visit(int at, long owning) {
        switch (uses.code.get(at)) {
            case StoreInstruction store -> {
                long bit = bit(store.slot());
                long overwritten = store.typeKind().slotSize() == 2 ? bit | bit << 1 : bit;
                ending[at] = owning & overwritten;
                fallThrough(at, (owning & ~overwritten) | (uses.storesNew(at) ? bit : 0));
            }
            case LoadInstruction load -> fallThrough(at, uses.isLent(at) ? owning : owning & ~bit(load.slot()));
            case BranchInstruction branch
            when branch.opcode() == Opcode.GOTO || branch.opcode() == Opcode.GOTO_W -> {
                ending[at] = owning & ~knownAt(branch.target());
                jump(branch.target(), owning);
            }
            case BranchInstruction branch -> {
                jump(branch.target(), owning);
                fallThrough(at, owning);
            }
            case TableSwitchInstruction table -> jumpToAll(table.defaultTarget(), table.cases(), owning);
            case LookupSwitchInstruction lookup -> jumpToAll(lookup.defaultTarget(), lookup.cases(), owning);
            case ReturnInstruction _ -> ending[at] = owning;
            case ThrowInstruction _ -> {}
            default -> fallThrough(at, owning);
        }
    }

    private void fallThrough(int from, long owning) {
        int to = from + 1;
        if (to < uses.code.size() && uses.code.get(to) instanceof LabelTarget target) {
            // Code before a label is on this path alone.
            ending[to] = owning & ~knownAt(target.label());
            jump(target.label(), owning);
        } else if (to < uses.code.size()) {
            reach(to, owning);
        }
    }

    private void jumpToAll(Label otherwise, List<SwitchCase> cases, long owning) {
        jump(otherwise, owning);
        cases.forEach(each -> jump(each.target(), owning));
    }

    private void jump(Label target, long owning) {
        reach(requireNonNull(positions.get(target)), owning & knownAt(target));
    }

    private void reach(int position, long owning) {
        long onEveryPath = reached.get(position) ? owners[position] & owning : owning;
        if (!reached.get(position) || onEveryPath != owners[position]) {
            owners[position] = onEveryPath;
            reached.set(position);
            pending.set(position);
        }
    }

    /** The variables that can be read after a label. The verifier would refuse code that read any other. */
    private long knownAt(Label label) {
        StackMapFrameInfo frame = uses.frames.get(label);
        if (frame == null) {
            return ~0L;
        }
        long known = 0;
        int slot = 0;
        for (StackMapFrameInfo.VerificationTypeInfo type : frame.locals()) {
            known |= type == StackMapFrameInfo.SimpleVerificationTypeInfo.TOP ? 0 : bit(slot);
            slot += StackUses.slots(type);
        }
        return known;
    }

    private static long bit(int slot) {
        return slot < Long.SIZE ? 1L << slot : 0;
    }
}
