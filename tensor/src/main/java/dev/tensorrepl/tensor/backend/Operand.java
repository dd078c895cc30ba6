package dev.tensorrepl.tensor.backend;

/**
 * An input or the output of a kernel. The element at an index is found at {@code base} plus the index times {@code
 * strides}, in bytes; the {@link Kind} says what that number means.
 */
@SuppressWarnings("ArrayRecordComponent") // Made for one call, and never compared.
public record Operand(Kind kind, ScalarType dtype, long base, long[] strides) {
    private static final long[] NO_STRIDES = {};

    public enum Kind {
        /** The number is the element's address. */
        MEMORY,
        /** The base is the bits of one INT64 or FLOAT64, which stands for every element. */
        IMMEDIATE,
        /** The number is the element itself, an INT64. */
        COUNTER
    }

    public static Operand of(long value) {
        return new Operand(Kind.IMMEDIATE, ScalarType.INT64, value, NO_STRIDES);
    }

    public static Operand of(double value) {
        return new Operand(Kind.IMMEDIATE, ScalarType.FLOAT64, Double.doubleToRawLongBits(value), NO_STRIDES);
    }

    public Operand[] followedBy(Operand[] others) {
        Operand[] all = new Operand[others.length + 1];
        all[0] = this;
        System.arraycopy(others, 0, all, 1, others.length);
        return all;
    }

    public long stride(int dim) {
        return kind == Kind.IMMEDIATE ? 0 : strides[dim];
    }
}
