package dev.tensorrepl.tensor.backend;

/** The type of a tensor's elements, as all layers below the API know it. The API's {@code DType} has the same names. */
public enum ScalarType {
    BOOL(1, 0, 1),
    UINT8(1, 0, 255),
    INT8(1, Byte.MIN_VALUE, Byte.MAX_VALUE),
    INT16(2, Short.MIN_VALUE, Short.MAX_VALUE),
    INT32(4, Integer.MIN_VALUE, Integer.MAX_VALUE),
    INT64(8, Long.MIN_VALUE, Long.MAX_VALUE),
    FLOAT16(2, -(1L << 11), 1L << 11),
    BFLOAT16(2, -(1L << 8), 1L << 8),
    FLOAT32(4, -(1L << Float.PRECISION), 1L << Float.PRECISION),
    FLOAT64(8, -(1L << Double.PRECISION), 1L << Double.PRECISION);

    private final int itemSize;

    @SuppressWarnings("ImmutableEnumChecker") // Never written.
    public final long[] flatStrides;

    // Every whole number from lowest to highest has an exact value of this type.
    public final long lowest;
    public final long highest;

    ScalarType(int itemSize, long lowest, long highest) {
        this.itemSize = itemSize;
        this.flatStrides = new long[] {itemSize};
        this.lowest = lowest;
        this.highest = highest;
    }

    /** The bytes in one element. */
    public int itemSize() {
        return itemSize;
    }

    /** Whether elements can have fractions. */
    public boolean isFloatingPoint() {
        return isHalf() || this == FLOAT32 || this == FLOAT64;
    }

    public boolean isHalf() {
        return this == FLOAT16 || this == BFLOAT16;
    }

    /** The dtype that arithmetic on this one is done in. */
    public ScalarType arithmetic() {
        return isHalf() ? FLOAT32 : this;
    }
}
