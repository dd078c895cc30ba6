package dev.tensorrepl.tensor;

import java.util.ArrayList;
import java.util.List;

/** Tensors that an op needs only while it runs. They are freed when it ends, with no wait for a collection. */
final class Scratch implements AutoCloseable {
    private final String op;
    private final List<Tensor> tensors = new ArrayList<>(4);

    Scratch(String op) {
        this.op = op;
    }

    Tensor add(Tensor tensor) {
        tensors.add(tensor);
        return tensor;
    }

    /** A dense copy that may be overwritten. */
    Tensor copy(Tensor x, DType dtype) {
        return add(Copies.copy(op, x, dtype));
    }

    /** The tensor itself, or a copy if it has another dtype. */
    Tensor as(Tensor x, DType dtype) {
        return x.dtype == dtype ? x : copy(x, dtype);
    }

    /** An op's fresh result in its final dtype. If that takes a copy, the original is scratch. */
    Tensor result(Tensor fresh, DType dtype) {
        return fresh.dtype == dtype ? fresh : Copies.copy(op, add(fresh), dtype);
    }

    @Override
    public void close() {
        tensors.forEach(Tensor::close);
    }
}
