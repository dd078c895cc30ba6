package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.Arrays;

/** Ops that move elements unchanged but for their dtype, and what every write in place has to check. */
public final class Copies {
    private Copies() {}

    /** Returns a dense copy, unseen by autograd. */
    public static TensorImpl copy(String op, TensorImpl source, ScalarType dtype) {
        return write(op, source, source.open(op).blank(op, dtype, source.layout.shape));
    }

    /** The tensor itself if it has the dtype, and otherwise a copy that autograd does not see. */
    public static TensorImpl as(String op, TensorImpl x, ScalarType dtype) {
        return x.dtype == dtype ? x : copy(op, x, dtype);
    }

    /** A copy in a packed layout, unseen by autograd. */
    static TensorImpl copy(String op, TensorImpl source, Layout packed) {
        return write(op, source, source.blank(op, source.dtype, packed.shape).alias(packed));
    }

    public static TensorImpl convert(String op, TensorImpl source, ScalarType dtype) {
        return Autograd.link(op, copy(op, source, dtype), source, Autograd.SAME);
    }

    /** Writes in place as a user asked, with all checks. */
    public static TensorImpl assign(String op, TensorImpl source, TensorImpl target) {
        return assign(op, source, target, false);
    }

    /** Writes in place. A source is {@code derived} if it came from the target, so that autograd has the old values. */
    public static TensorImpl assign(String op, TensorImpl given, TensorImpl target, boolean derived) {
        TensorImpl source = withoutLeadingOnes(
                Transfers.to(op, TensorImpl.argument(op, given), target.open(op).device), target.layout.rank());
        requireWritable(op, target);
        requireFits(op, source, target);

        target.buffer.countWrite();
        write(op, apartFrom(op, target, source), target);
        Autograd.overwritten(op, target, source, derived);
        return target;
    }

    /** A write that a user asked for. Repeated elements do no harm here. */
    public static TensorImpl assign(String op, Literal number, TensorImpl target) {
        Autograd.requireNoLeaf(op, target);
        TensorImpl distinct = target.view(Layout::withoutRepeats);
        fill(op, distinct, number).buffer.countWrite();
        Autograd.overwritten(op, distinct, number, false);
        return target;
    }

    /** Writes without checks, into a tensor that is the caller's own. */
    public static TensorImpl write(String op, TensorImpl source, TensorImpl target) {
        return Kernels.map(op, Formula.COPY, source.dtype, target, source);
    }

    /** Writes a number into a tensor that is the caller's own. */
    public static TensorImpl fill(String op, TensorImpl target, Literal number) {
        ScalarType dtype = target.dtype;
        boolean fits = number.isWhole()
                ? !number.overflows(dtype)
                : number.value() >= (double) dtype.lowest && number.value() < (double) dtype.highest + 1;
        if (!fits && dtype != ScalarType.BOOL && !dtype.isFloatingPoint()) {
            throw doesNotFit(op, number, dtype);
        }
        return Kernels.map(op, Formula.COPY, dtype, target, number);
    }

    /** As in NumPy, leading dimensions of size 1 do not count against a target's rank. */
    public static TensorImpl withoutLeadingOnes(TensorImpl source, int rank) {
        TensorImpl trimmed = source;
        while (trimmed.layout.rank() > rank && trimmed.layout.shape[0] == 1) {
            trimmed = trimmed.select(0, 0);
        }
        return trimmed;
    }

    public static void requireWritable(String op, TensorImpl target) {
        Autograd.requireNoLeaf(op, target);
        if (target.layout.withoutRepeats().count < target.layout.count) {
            throw new IllegalArgumentException(op + ": this " + target.layout
                    + " view repeats elements, as expand makes it do; write to a copy()");
        }
    }

    public static void requireFits(String op, TensorImpl source, TensorImpl target) {
        if (!Arrays.equals(Layout.broadcast(op, target.layout.shape, source.layout.shape), target.layout.shape)) {
            throw new IllegalArgumentException(op + ": cannot write " + source.layout + " into " + target.layout);
        }
    }

    /** The source of a write, or a copy if writing the target would change it midway. */
    public static TensorImpl apartFrom(String op, TensorImpl target, TensorImpl source) {
        return source.buffer.equals(target.buffer) && source.layout.clashesWith(target.layout)
                ? copy(op, source, source.dtype)
                : source;
    }

    public static IllegalArgumentException doesNotFit(String op, Literal number, ScalarType dtype) {
        return new IllegalArgumentException(op + ": "
                + (number.isWhole() ? String.valueOf(number.operand().base()) : String.valueOf(number.value()))
                + " does not fit " + dtype + ", which holds " + dtype.lowest + " to " + dtype.highest);
    }
}
