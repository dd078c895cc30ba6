package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayList;
import java.util.List;

/** Tensors that an op needs only while it runs. They are freed when it ends, with no wait for a collection. */
public final class Scratch implements AutoCloseable {
    private final String op;
    private final List<TensorImpl> tensors = new ArrayList<>(4);

    public Scratch(String op) {
        this.op = op;
    }

    public TensorImpl add(TensorImpl tensor) {
        tensors.add(tensor);
        return tensor;
    }

    /** A dense copy that may be overwritten. */
    public TensorImpl copy(TensorImpl x, ScalarType dtype) {
        return add(Copies.copy(op, x, dtype));
    }

    /** The tensor itself, or a copy if it has another dtype. */
    public TensorImpl as(TensorImpl x, ScalarType dtype) {
        return x.dtype == dtype ? x : copy(x, dtype);
    }

    /** An op's fresh result in its final dtype. If that takes a copy, the original is scratch. */
    public TensorImpl result(TensorImpl fresh, ScalarType dtype) {
        return fresh.dtype == dtype ? fresh : Copies.copy(op, add(fresh), dtype);
    }

    @Override
    public void close() {
        tensors.forEach(TensorImpl::close);
    }
}
