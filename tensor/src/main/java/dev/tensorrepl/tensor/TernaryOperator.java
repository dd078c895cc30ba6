package dev.tensorrepl.tensor;

/** A function of three tensors, for {@code fuse}. */
@FunctionalInterface
public interface TernaryOperator {
    /** Computes a result from three tensors. */
    Tensor apply(Tensor a, Tensor b, Tensor c);
}
