package dev.tensorrepl.tensor.core;

import java.util.function.Function;

/** What a user holds of a tensor. It adds nothing to the API, and lets the layers below know a tensor when they see one. */
public abstract class TensorHandle {
    /** Set by the one subclass, which is loaded before any op can run. */
    @SuppressWarnings("NullAway")
    static Function<TensorImpl, TensorHandle> factory;

    protected final TensorImpl impl;

    @SuppressWarnings("this-escape") // Only its identity is kept.
    protected TensorHandle(TensorImpl impl) {
        this.impl = impl;
        impl.handle = this;
    }

    protected static void makeWith(Function<TensorImpl, TensorHandle> constructor) {
        factory = constructor;
    }
}
