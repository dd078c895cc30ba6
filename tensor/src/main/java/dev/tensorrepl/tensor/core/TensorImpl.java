package dev.tensorrepl.tensor.core;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a tensor is: elements of a dtype, laid out in a buffer. Ops work on these, and users hold a {@link Handle}.
 */
public final class TensorImpl implements AutoCloseable, Term {
    public final Buffer buffer;
    public final Layout layout;
    public final ScalarType dtype;
    public final Backend device;
    public AutogradMeta autograd;

    /** Whether no other tensor has ever been on the buffer. */
    public boolean alone;

    /** The only thread that has seen this in a variable of the REPL, if any. */
    public volatile long owner;

    /** Null until a user gets this tensor. */
    @Nullable
    Handle handle;

    /** Where the elements are in the whole that autograd knows. Mostly the very same object as the layout. */
    public Layout place;

    private TensorImpl(
            Buffer buffer, Layout layout, ScalarType dtype, Backend device, AutogradMeta autograd, Layout place) {
        this.autograd = autograd;
        this.place = place;
        this.buffer = buffer;
        this.layout = layout;
        this.dtype = dtype;
        this.device = device;
    }

    static TensorImpl allocate(String op, Backend device, ScalarType dtype, long[] shape) {
        return allocate(device, dtype, Layout.dense(op, shape));
    }

    private static TensorImpl allocate(Backend device, ScalarType dtype, Layout layout) {
        Buffer buffer = device.allocator().allocate(layout.count * dtype.itemSize());
        TensorImpl tensor = new TensorImpl(buffer, layout, dtype, device, new AutogradMeta(layout), layout);
        tensor.alone = true;
        return tensor;
    }

    /** Null stays null, so that the op can refuse it by name. */
    @SuppressWarnings("NullAway")
    public static TensorImpl unwrap(Handle handle) {
        return handle == null ? null : handle.impl;
    }

    public static List<TensorImpl> unwrapAll(List<? extends Handle> handles) {
        return handles.stream().map(TensorImpl::unwrap).toList();
    }

    public @Nullable Handle handle() {
        return handle;
    }

    /** Checks a tensor that a user passed to {@code op}. */
    public static TensorImpl argument(String op, @Nullable TensorImpl tensor) {
        if (tensor == null) {
            throw new NullPointerException(op + ": the tensor is null");
        }
        return tensor.open(op);
    }

    public TensorImpl open(String op) {
        if (buffer.isClosed()) {
            throw usedAfterClose(op);
        }
        return this;
    }

    IllegalStateException usedAfterClose(String op) {
        if (autograd.traced != null) {
            return autograd.traced.refusal(op);
        }
        return new IllegalStateException(op + ": this " + dtype + layout
                + " tensor is closed: close() was called on it, or on a view of its buffer");
    }

    /** A new tensor on the same device, with undefined elements. */
    @SuppressWarnings("ReferenceEquality")
    public TensorImpl blank(String op, ScalarType dtype, long[] shape) {
        return allocate(device, dtype, shape == layout.shape && layout.isRowMajor ? layout : Layout.dense(op, shape));
    }

    /** Checks a second tensor that a user passed to {@code op}, and returns this one. */
    public TensorImpl beside(String op, @Nullable TensorImpl other) {
        return onOneDeviceWith(op, argument(op, other));
    }

    public TensorImpl onOneDeviceWith(String op, TensorImpl other) {
        Backend elsewhere = other.device;
        if (!device.equals(elsewhere)) {
            throw new IllegalArgumentException(op + ": one tensor is on " + device.name() + " and another on "
                    + elsewhere.name() + "; move one, as with to("
                    + (device.isHost() ? elsewhere : device).name().replaceAll(":(.*)", "($1)") + ")");
        }
        return this;
    }

    /** A view that autograd knows as part of this tensor, unless it is made inside {@code noGrad}. */
    @SuppressWarnings("ReferenceEquality")
    public TensorImpl view(UnaryOperator<Layout> change) {
        Layout changed = change.apply(layout);
        alone = false;
        return autograd.node != null && !Autograd.tracks(this)
                ? alias(changed)
                : new TensorImpl(
                        buffer, changed, dtype, device, autograd, place == layout ? changed : change.apply(place));
    }

    /** A view that takes the place of a new tensor, which the caller then forgets. */
    TensorImpl succeededBy(UnaryOperator<Layout> change) {
        boolean wasAlone = alone;
        TensorImpl successor = view(change);
        successor.alone = wasAlone;
        return successor;
    }

    /** A tensor on the same buffer that autograd does not connect with this one. */
    public TensorImpl alias(Layout layout) {
        Layout whole = layout.packed();
        alone = false;
        return new TensorImpl(buffer, layout, dtype, device, new AutogradMeta(whole), whole);
    }

    /** Its buffer is closed, so every op refuses it but those that know of tracing. */
    public TensorImpl standIn(ScalarType dtype, long[] shape, AutogradMeta.Traced value) {
        TensorImpl standIn = new TensorImpl(
                Buffer.closed(buffer.allocator()),
                Layout.dense("fuse", shape),
                dtype,
                device,
                new AutogradMeta(layout),
                layout);
        standIn.autograd.traced = value;
        return standIn;
    }

    /** For code that keeps an argument after its call has returned. */
    public TensorImpl shared() {
        alone = false;
        return this;
    }

    /** Parts this tensor, as autograd sees it, from the views that it has had so far. */
    void resetAutograd() {
        place = layout.packed();
        autograd = new AutogradMeta(place);
    }

    public long size(int dim) {
        return layout.shape[Layout.dimension("size", dim, Views.requireDimensions("size", this, 1))];
    }

    public boolean requiresGrad() {
        return autograd.node != null;
    }

    // The commonest views and copies, which the families build on.

    public TensorImpl reshape(long... shape) {
        return Reshaping.reshape("reshape", this, shape, true);
    }

    public TensorImpl flatten() {
        return Reshaping.flatten(this, 0, -1);
    }

    public TensorImpl mT() {
        return Views.transpose(this, Views.requireDimensions("mT", this, 2) - 2, -1);
    }

    public TensorImpl unsqueeze(int dim) {
        return Views.unsqueeze(this, dim);
    }

    public TensorImpl expand(long... shape) {
        return Views.expand(this, shape);
    }

    public TensorImpl narrow(int dim, long start, long length) {
        return Views.narrow(this, dim, start, length);
    }

    public TensorImpl select(int dim, long index) {
        return Views.select(this, dim, index);
    }

    /** This tensor itself, if it has the dtype. */
    public TensorImpl to(ScalarType wanted) {
        return dtype == wanted ? open("to") : Copies.convert("to", this, wanted);
    }

    public TensorImpl detach() {
        return open("detach").alias(layout);
    }

    public TensorImpl copy() {
        return Copies.convert("copy", this, dtype);
    }

    public TensorImpl contiguous() {
        return open("contiguous").layout.isDense() ? this : copy();
    }

    public long nbytes() {
        return layout.count * dtype.itemSize();
    }

    @Override
    public void close() {
        buffer.close();
    }

    public long address() {
        return buffer.address() + layout.offset * dtype.itemSize();
    }

    Operand flatOperand() {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), dtype.flatStrides);
    }

    void pin(String op) {
        if (!buffer.pin()) {
            throw usedAfterClose(op);
        }
    }

    public Operand operand(int rank) {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), layout.byteStrides(rank, dtype.itemSize()));
    }

    public TensorImpl setUserLock(String op, boolean locked) {
        try (var _ = new Pins(op, this)) {
            buffer.setUserLock(locked);
        }
        return this;
    }
}
