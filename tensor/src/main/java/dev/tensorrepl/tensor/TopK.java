package dev.tensorrepl.tensor;

/**
 * What {@link Tensor#topk} finds.
 *
 * @param values in order
 * @param indices where each value was, as INT64
 */
public record TopK(Tensor values, Tensor indices) {}
