package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Halves;
import dev.tensorrepl.tensor.backend.Operand;
import java.math.BigInteger;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An input that is in no buffer: a number, or a count along dimensions. */
record Literal(Operand operand) implements Term {
    static Literal of(long number) {
        return new Literal(Operand.of(number));
    }

    static Literal of(double number) {
        return new Literal(Operand.of(number));
    }

    /** A number that a user passed to {@code op}. */
    static Literal of(String op, @Nullable Number number) {
        return switch (number) {
            case null ->
                throw new NullPointerException(op + ": the number is null"
                        + (op.startsWith("clamp") ? "; for one bound, use clampMin or clampMax" : ""));
            case Long _, Integer _, Short _, Byte _, AtomicLong _, AtomicInteger _ -> of(number.longValue());
            case BigInteger whole when whole.bitLength() < Long.SIZE -> of(whole.longValue());
            default -> of(number.doubleValue());
        };
    }

    /** {@code start}, plus each dimension's index times its step. */
    static Literal counting(long start, long... steps) {
        return new Literal(new Operand(Operand.Kind.COUNTER, DType.INT64, start, steps));
    }

    boolean isWhole() {
        return operand.dtype() == DType.INT64;
    }

    double value() {
        return isWhole() ? (double) operand.base() : Double.longBitsToDouble(operand.base());
    }

    /** The nearest value of a float dtype. */
    Literal roundedTo(DType dtype) {
        float single = isWhole() ? (float) operand.base() : (float) value();
        return dtype == DType.FLOAT64
                ? this
                : of((double) (dtype.isHalf() ? Halves.widen(dtype, Halves.narrow(dtype, single)) : single));
    }

    /** Whether this is a whole number that an integer dtype does not hold. */
    boolean overflows(DType dtype) {
        return isWhole()
                && !dtype.isFloatingPoint()
                && (operand.base() < dtype.lowest || operand.base() > dtype.highest);
    }
}
