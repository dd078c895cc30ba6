package dev.tensorrepl.tensor.weaving;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.util.Collections.nCopies;

import dev.tensorrepl.tensor.counting.Counts;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.ObjectVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.VerificationTypeInfo;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * The added variables that hold a method's counts: one for each position of the stack and each variable that may have
 * one. A shadow is null or has a count. So a handler can release them all, wherever the exception came from.
 */
final class ShadowVariables {
    static final ClassDesc COUNTS = ClassDesc.of(Counts.class.getName());
    static final MethodTypeDesc TAKES_OBJECT = MethodTypeDesc.of(CD_void, CD_Object);

    /** The variable that says whether the caller expects a count. */
    final int expected;

    /** From here on, variables are free for use within one instruction. */
    final int spare;

    private final CodeBuilder out;
    private final int first;
    private final long stack;
    private final long locals;

    ShadowVariables(CodeBuilder out, int firstFree, long stack, long locals) {
        this.out = out;
        this.first = firstFree;
        this.stack = stack;
        this.locals = locals;
        this.expected = first + Long.bitCount(stack) + Long.bitCount(locals);
        this.spare = expected + 1;
    }

    void clearAll() {
        for (int slot = first; slot < expected; slot++) {
            out.aconst_null().astore(slot);
        }
    }

    int ofStack(int position) {
        return first + Long.bitCount(stack & (DataFlow.bit(position) - 1));
    }

    int ofLocal(int variable) {
        return first + Long.bitCount(stack) + Long.bitCount(locals & (DataFlow.bit(variable) - 1));
    }

    /** Gives a shadow a count of its own of the value on top of the stack. */
    void retainInto(int shadow) {
        retain(out).astore(shadow);
    }

    CodeBuilder retain(CodeBuilder code) {
        return code.invokestatic(COUNTS, "retain", MethodTypeDesc.of(CD_Object, CD_Object));
    }

    /** Follows an instruction that copies the top value to below some others. */
    void duplicate(DataFlow.State before, int others) {
        int top = before.depth() - 1;
        for (int position = top; position >= top - others; position--) {
            if ((before.counted() & DataFlow.bit(position)) != 0) {
                take(ofStack(position)).astore(ofStack(position + 1));
            }
        }
        if (before.isCountedOnTop()) {
            out.aload(ofStack(top + 1));
            retainInto(ofStack(top - others));
        }
    }

    void escape(long positions) {
        forEach(positions, position -> out.aload(ofStack(position)).invokestatic(COUNTS, "escape", TAKES_OBJECT));
    }

    void release(long positions, long variables) {
        forEach(positions, position -> take(ofStack(position)).invokestatic(COUNTS, "release", TAKES_OBJECT));
        forEach(variables, variable -> take(ofLocal(variable)).invokestatic(COUNTS, "release", TAKES_OBJECT));
    }

    /** Pushes a shadow's value and empties it. Should a hook then overflow the stack, the count is lost, but never released twice. */
    CodeBuilder take(int shadow) {
        return out.aload(shadow).aconst_null().astore(shadow);
    }

    /** A frame of the compiler's, with the added variables. */
    StackMapFrameInfo frame(Label target, List<VerificationTypeInfo> own, List<VerificationTypeInfo> operands) {
        List<VerificationTypeInfo> all = new ArrayList<>(own);
        all.addAll(nCopies(first - own.stream().mapToInt(DataFlow::slots).sum(), SimpleVerificationTypeInfo.TOP));
        all.addAll(nCopies(expected - first, ObjectVerificationTypeInfo.of(CD_Object)));
        all.add(SimpleVerificationTypeInfo.INTEGER);
        return StackMapFrameInfo.of(target, all, operands);
    }

    static void forEach(long bits, IntConsumer action) {
        for (long left = bits; left != 0; left &= left - 1) {
            action.accept(Long.numberOfTrailingZeros(left));
        }
    }
}
