package dev.tensorrepl.tensor.backend;

/**
 * How many elements become one. Backends may split the elements into groups in any way that depends on shapes alone.
 *
 * @param step the new accumulator, from the accumulator and one element of each input
 * @param merge one accumulator from two
 * @param finish the result, from the accumulator and the number of elements
 */
public record Fold(Formula step, Formula merge, Formula finish) {}
