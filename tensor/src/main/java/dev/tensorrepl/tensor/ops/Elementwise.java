package dev.tensorrepl.tensor.ops;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import dev.tensorrepl.tensor.core.Transfers;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Applies the rows of {@link Op}: broadcasting, promotion, allocation and recording, and one call to the backend. */
public final class Elementwise {
    private Elementwise() {}

    public static TensorImpl apply(Op op, Term... terms) {
        return apply(op.title, op, terms);
    }

    public static TensorImpl withNumber(Op op, TensorImpl x, Number number) {
        return apply(op, x, Literal.of(op.title, number));
    }

    static TensorImpl apply(String name, Op op, Term... terms) {
        TensorImpl model = check(name, terms);
        ScalarType compute = computeType(name, op, terms);
        FusionTrace trace = FusionTrace.among(terms);
        if (trace != null) {
            return trace.record(name, op, compute, shapeOf(name, terms), model, terms);
        }
        TensorImpl result = model.blank(name, op.rule.resultType(compute), shapeOf(name, terms));
        if (op.rule == DTypeRule.TEST && compute.isHalf()) {
            OpScope.run(() -> compareAsHalves(op, compute, result, terms));
        } else {
            Kernels.mapIntoNew(name, op.formula, compute, result, terms);
        }
        for (int k = 0; k < terms.length && result.dtype.isFloatingPoint(); k++) {
            if (Autograd.tracks(terms[k])) {
                op.partial(k).link(name, result, compute.arithmetic(), (TensorImpl) terms[k], terms);
            }
        }
        return result;
    }

    public static TensorImpl convert(TensorImpl x, ScalarType dtype) {
        FusionTrace.Value traced = FusionTrace.Value.of(x);
        if (traced == null) {
            return x.to(dtype);
        } else if (x.dtype == dtype) {
            return x;
        }
        // A mask is converted by choosing 1 or 0, which is exact in a loop of any dtype.
        return x.dtype == ScalarType.BOOL
                ? traced.trace().record("to", Op.WHERE, dtype, x.layout.shape, x, x, Literal.of(1), Literal.of(0))
                : traced.trace().record("to", null, dtype, x.layout.shape, x, x);
    }

    /** Writes the result over the first term. */
    public static TensorImpl applyInPlace(Op op, Term... terms) {
        String name = op.title + "_";
        TensorImpl target = (TensorImpl) terms[0];
        target.open(name).beside(name, check(name, terms));
        ScalarType compute = computeType(name, op, terms);
        if (!Promotion.canWrite(compute, target.dtype)) {
            throw new IllegalArgumentException(name + ": the result is " + compute
                    + ", which cannot be written into this " + target.dtype + " tensor; use the form without _");
        }
        Copies.requireWritable(name, target);
        boolean tracked = false;
        for (Term term : terms) {
            tracked |= Autograd.tracks(term);
            if (term instanceof TensorImpl source) {
                Copies.requireFits(name, source, target);
            }
        }
        if (tracked) {
            return Copies.assign(name, apply(name, op, keepingOldValues(op, target, terms)), target, true);
        }

        for (int k = 1; k < terms.length; k++) {
            terms[k] = terms[k] instanceof TensorImpl source ? Copies.apartFrom(name, target, source) : terms[k];
        }
        target.buffer.countWrite();
        return Kernels.map(name, op.formula, compute, target, terms);
    }

    public static TensorImpl power(TensorImpl x, Literal exponent) {
        double value = exponent.value();
        if (value < 0 && exponent.isWhole() && !x.dtype.isFloatingPoint()) {
            throw new IllegalArgumentException("pow: cannot raise " + x.dtype + " to the negative power " + (long) value
                    + "; convert first, as with to(FLOAT32)");
        }
        // The exponent stays a term of these too, since it takes part in promotion.
        Op op = value == 2
                ? Op.SQUARE
                : value == 3
                        ? Op.CUBE
                        : value == 0.5 ? Op.SQRT : value == -0.5 ? Op.RSQRT : value == -1 ? Op.RECIPROCAL : Op.POW;
        return apply("pow", op, x, exponent);
    }

    public static TensorImpl where(String name, TensorImpl mask, Term ifTrue, Term ifFalse) {
        if (usable(name, mask).dtype != ScalarType.BOOL) {
            throw new IllegalArgumentException(
                    name + ": the mask is " + mask.dtype + ", not BOOL; make one with a comparison, such as ne(0)");
        }
        return apply(name, Op.WHERE, mask, ifTrue, ifFalse);
    }

    public static TensorImpl maskedFill(String name, TensorImpl x, TensorImpl mask, Number value) {
        return where(
                name,
                mask,
                Copies.fill(name, usable(name, x).blank(name, x.dtype, new long[0]), Literal.of(name, value)),
                x);
    }

    /** The first tensor among the terms, all of which are fit to use. */
    private static TensorImpl check(String name, Term[] terms) {
        Transfers.gatherSingles(name, terms);
        TensorImpl first = null;
        for (Term term : terms) {
            if (!(term instanceof Literal)) {
                TensorImpl tensor = usable(name, (TensorImpl) term);
                first = first == null ? tensor : first.onOneDeviceWith(name, tensor);
            }
        }
        return requireNonNull(first);
    }

    private static TensorImpl usable(String name, @Nullable TensorImpl tensor) {
        return tensor != null && tensor.autograd.traced != null ? tensor : TensorImpl.argument(name, tensor);
    }

    private static long[] shapeOf(String name, Term[] terms) {
        long[] shape = null;
        for (Term term : terms) {
            if (term instanceof TensorImpl tensor) {
                shape = shape == null ? tensor.layout.shape : Layout.broadcast(name, shape, tensor.layout.shape);
            }
        }
        return requireNonNull(shape);
    }

    private static ScalarType computeType(String name, Op op, Term[] terms) {
        ScalarType compute = op.rule.computeType(name, Promotion.of(terms, op.rule == DTypeRule.CHOICE ? 1 : 0));
        if (compute.isFloatingPoint()) {
            return compute;
        }
        for (Term term : terms) {
            if (term instanceof Literal number && number.overflows(compute)) {
                // Sums and products wrap around, but a wrapped bound, divisor or choice would be a wrong answer.
                if (op.rule == DTypeRule.TEST) {
                    return ScalarType.INT64;
                } else if (op != Op.ADD && op != Op.SUB && op != Op.MUL && op.rule != DTypeRule.BITS) {
                    throw Copies.doesNotFit(name, number, compute);
                }
            }
        }
        if (op.rule == DTypeRule.DIVISION
                && (terms[1] instanceof TensorImpl divisor
                        ? divisor.open(name + " by integers").device.hasElements() && !Reduction.all(divisor)
                        : ((Literal) terms[1]).value() == 0)) {
            throw new ArithmeticException(name + ": division of " + compute + " by 0");
        }
        return compute;
    }

    /** {@code x.eq(0.1)} has to find the element that was made from 0.1, so each side is rounded to 16 bits first. */
    private static void compareAsHalves(Op op, ScalarType half, TensorImpl result, Term[] terms) {

        Term[] rounded = new Term[terms.length];
        Arrays.setAll(rounded, k -> switch (terms[k]) {
            case TensorImpl tensor -> Copies.as(op.title, tensor, half);
            case Literal number -> number.roundedTo(half);
        });
        Kernels.map(op.title, op.formula, half, result, rounded);
    }

    /** Returns the terms, with copies of those that a gradient will read, and that the write to the target would change. */
    private static Term[] keepingOldValues(Op op, TensorImpl target, Term[] terms) {
        Term[] kept = terms.clone();
        for (int k = 0; k < terms.length; k++) {
            int term = k;
            if (terms[k] instanceof TensorImpl tensor
                    && tensor.buffer.equals(target.buffer)
                    && IntStream.range(0, terms.length)
                            .anyMatch(input -> Autograd.tracks(terms[input])
                                    && op.partial(input).reads(term))) {
                kept[k] = tensor.copy();
            }
        }
        return kept;
    }
}
