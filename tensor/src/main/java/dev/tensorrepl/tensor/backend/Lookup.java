package dev.tensorrepl.tensor.backend;

/**
 * Elements whose place along one dimension is read from an index. Each is found where {@code elements} has it, and
 * {@code index * stride} bytes on.
 *
 * @param index INT64 values that were checked to be from {@code -size} to {@code size - 1}; negative ones count from
 *     the end
 */
public record Lookup(Operand elements, Operand index, long stride, long size) {}
