package dev.tensorrepl.tensor.backend;

/**
 * What formulas are built from. Each means what C's function of that name means, unless it says otherwise. Integers
 * wrap around, and have only the primitives up to {@link #SHIFT_RIGHT}.
 */
public enum Primitive {
    ADD,
    SUB,
    MUL,
    POW,
    /** Propagates NaN. */
    MAX,
    /** Propagates NaN. */
    MIN,
    NEG,
    ABS,
    FLOOR,
    /** Rounds to the nearest whole number, with ties to even. */
    RINT,
    /** Python's {@code //}. */
    FLOOR_DIV,
    /** Python's {@code %}, which has the divisor's sign. */
    FLOOR_MOD,
    FMOD,
    /** Also works on the bits of floats. */
    BITS_AND,
    /** Also works on the bits of floats. */
    BITS_OR,
    /** Also works on the bits of floats. */
    BITS_XOR,
    /** Takes only integers. A count that is negative or too large shifts every bit out. */
    SHIFT_LEFT,
    /** Like {@link #SHIFT_LEFT}, and keeps the sign. */
    SHIFT_RIGHT,
    DIV,
    SQRT,
    EXP,
    EXPM1,
    LOG,
    LOG1P,
    LOG2,
    LOG10,
    SIN,
    COS,
    TAN,
    ASIN,
    ACOS,
    ATAN,
    ATAN2,
    SINH,
    COSH,
    TANH,
    ASINH,
    ACOSH,
    ATANH,
    ERF,
    HYPOT,
    NEXT_AFTER,
    /** {@code x * y + z}, rounded once. */
    FMA,
    /** Shifts a float's bits left by the width of the mantissa. */
    TO_EXPONENT,
    /** Shifts a float's bits right by the width of the mantissa, filling with zeros. */
    FROM_EXPONENT
}
