package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.HalfFloats;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.math.BigInteger;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An input that is in no buffer: a number, or a count along dimensions. */
public record Literal(Operand operand) implements Term {
    public static Literal of(long number) {
        return new Literal(Operand.of(number));
    }

    public static Literal of(double number) {
        return new Literal(Operand.of(number));
    }

    /** A number that a user passed to {@code op}. */
    public static Literal of(String op, @Nullable Number number) {
        return switch (number) {
            case null ->
                throw new NullPointerException(op + ": the number is null"
                        + (op.startsWith("clamp") ? "; for one bound, use clampMin or clampMax" : ""));
            case Long _, Integer _, Short _, Byte _, AtomicLong _, AtomicInteger _ -> of(number.longValue());
            case BigInteger whole when whole.bitLength() < Long.SIZE -> of(whole.longValue());
            default -> of(number.doubleValue());
        };
    }

    /** Returns {@code start}, plus each dimension's index times its step. */
    public static Literal counting(long start, long... steps) {
        return new Literal(new Operand(Operand.Kind.COUNTER, ScalarType.INT64, start, steps));
    }

    public boolean isWhole() {
        return operand.dtype() == ScalarType.INT64;
    }

    public double value() {
        return isWhole() ? (double) operand.base() : Double.longBitsToDouble(operand.base());
    }

    /** Returns the nearest value of a float dtype. */
    public Literal roundedTo(ScalarType dtype) {
        float single = isWhole() ? (float) operand.base() : (float) value();
        return dtype == ScalarType.FLOAT64
                ? this
                : of((double) (dtype.isHalf() ? HalfFloats.widen(dtype, HalfFloats.narrow(dtype, single)) : single));
    }

    /** Whether this is a whole number that an integer dtype does not hold. */
    public boolean overflows(ScalarType dtype) {
        return isWhole()
                && !dtype.isFloatingPoint()
                && (operand.base() < dtype.lowest || operand.base() > dtype.highest);
    }
}
