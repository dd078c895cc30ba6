package dev.tensorrepl.tensor.core;

/** What a user holds of a tensor. It adds nothing to the API, and lets the layers below know a tensor when they see one. */
public abstract class Handle {
    protected final TensorImpl impl;

    @SuppressWarnings("this-escape") // Only its identity is kept.
    protected Handle(TensorImpl impl) {
        this.impl = impl;
        impl.handle = this;
    }
}
