package dev.tensorrepl.tensor.backend;

/** What formulas are built from. Integers wrap around; functions such as {@code EXP} are for floats only. */
public enum Primitive {
    ADD,
    SUB,
    MUL,
    DIV,
    POW,
    /** Propagates NaN. */
    MAX,
    /** Propagates NaN. */
    MIN,
    NEG,
    ABS,
    SQRT,
    EXP,
    LOG,
    TANH,
    /** On the bits of two floats. */
    BITS_AND,
    /** On the bits of two floats. */
    BITS_OR,
    /** Shifts a float's bits left by the width of the mantissa. */
    TO_EXPONENT,
    /** Shifts a float's bits right by the width of the mantissa, filling with zeros. */
    FROM_EXPONENT
}
