package dev.tensorrepl.tensor;

/** A function of three tensors, for {@code fuse}. */
@FunctionalInterface
public interface TernaryOperator {
    /** The result for these three. */
    Tensor apply(Tensor a, Tensor b, Tensor c);
}
