package dev.tensorrepl.tensor.backend;

/** What random elements are drawn from. */
public sealed interface Distribution {
    /** Floats in [0, 1). */
    record Uniform() implements Distribution {}

    /** Floats with mean 0 and variance 1, by Box and Muller's method: {@code sqrt(-2 log u) sin(pi t)}. */
    record Normal() implements Distribution {}

    /** Whole numbers in [low, high). */
    record Integers(long low, long high) implements Distribution {}
}
