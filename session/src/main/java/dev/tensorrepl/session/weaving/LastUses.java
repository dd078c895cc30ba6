package dev.tensorrepl.session.weaving;

import dev.tensorrepl.session.runtime.Hooks;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Label;
import java.lang.classfile.instruction.ExceptionCatch;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LabelTarget;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Releases the results that never leave the operand stack: each is dropped, or lent to one call, as the first of {@code a.f().g()} is. */
final class LastUses {
    private final Hooks hooks;

    /** By position in the code: the local variable that keeps a call's result, and those to release after a use. */
    private final Map<Integer, Integer> kept = new HashMap<>();

    private final Map<Integer, List<Integer>> released = new HashMap<>();

    private final Set<Label> handlers = new HashSet<>();

    LastUses(StackUses uses, int firstFreeLocal, Hooks hooks) {
        this.hooks = hooks;
        Deque<Integer> open = new ArrayDeque<>();
        for (int at = 0; at < uses.code.size(); at++) {
            if (uses.code.get(at) instanceof ExceptionCatch caught) {
                handlers.add(caught.handler());
            }
            int use = uses.makesNew(at) ? uses.userOf(at) : StackUses.UNKNOWN;
            if (uses.borrows(use)) {
                while (!open.isEmpty() && open.peek() <= at) {
                    open.pop();
                }
                int slot = firstFreeLocal + open.size();
                open.push(use);
                kept.put(at, slot);
                released.computeIfAbsent(use, _ -> new ArrayList<>()).add(slot);
            }
        }
    }

    /** Emits what follows the element at a position. It leaves the stack as it was. */
    void after(int position, CodeElement element, CodeBuilder out) {
        if (element instanceof LabelTarget target && handlers.contains(target.label())) {
            // A call that threw has left its arguments in these.
            new TreeSet<>(kept.values()).forEach(slot -> out.aconst_null().astore(slot));
        }
        for (int slot : released.getOrDefault(position, List.of())) {
            if (element instanceof InvokeInstruction call
                    && !call.typeSymbol().returnType().isPrimitive()) {
                out.dup();
            } else {
                out.aconst_null();
            }
            hooks.release(out.aload(slot));
            // One that has views is not released, and must not be kept either.
            out.aconst_null().astore(slot);
        }
        Integer slot = kept.get(position);
        if (slot != null) {
            out.dup().astore(slot);
        }
    }
}
