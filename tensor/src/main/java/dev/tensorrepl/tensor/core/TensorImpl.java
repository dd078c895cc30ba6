package dev.tensorrepl.tensor.core;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a tensor is: elements of a dtype, laid out in a buffer. Ops work on these, and users hold a {@link TensorHandle}.
 *
 * <p>It counts the references to it, and the last one to go releases its buffer and its graph. Once it has escaped to
 * code that does not count, it never does, and the collector has to find them.
 */
public final class TensorImpl implements Term {
    /** This is so far below 0 that threads which have not seen it yet cannot count it back up. */
    private static final int ESCAPED = Integer.MIN_VALUE / 2;

    private static final AtomicIntegerFieldUpdater<TensorImpl> REFERENCES =
            AtomicIntegerFieldUpdater.newUpdater(TensorImpl.class, "references");

    public final Buffer buffer;
    public final Layout layout;
    public final ScalarType dtype;
    public final Backend device;
    public AutogradMeta autograd;

    private volatile int references;

    /** Set on what an op gave in place of a copy, and on its views. Closing one leaves the buffer to its other tensors. */
    private boolean borrowed;

    private volatile boolean closed;

    /** Whether it has ever collected a gradient, which makes it a layer's parameter even while it is frozen. */
    public boolean isParameter;

    /** Null until a user gets this tensor. */
    @Nullable
    TensorHandle handle;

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
        REFERENCES.lazySet(this, 1);
    }

    /** Takes over a count of the buffer and one of the graph. The running op owns the result. */
    private static TensorImpl make(
            OpScope scope,
            Buffer buffer,
            Layout layout,
            ScalarType dtype,
            Backend device,
            AutogradMeta autograd,
            Layout place) {
        TensorImpl tensor = new TensorImpl(buffer, layout, dtype, device, autograd, place);
        scope.own(tensor);
        return tensor;
    }

    static TensorImpl allocate(String op, Backend device, ScalarType dtype, long[] shape) {
        return allocate(device, dtype, Layout.dense(op, shape));
    }

    private static TensorImpl allocate(Backend device, ScalarType dtype, Layout layout) {
        OpScope scope = OpScope.current();
        Allocator allocator = device.allocator();
        Buffer buffer = allocator.allocateCounted(layout.count * dtype.itemSize(), scope.place(allocator));
        if (scope.activity.outer() != null) {
            buffer.setRole(scope.activity.role());
        }
        return make(scope, buffer, layout, dtype, device, new AutogradMeta(layout), layout);
    }

    /** Adds a reference, for a caller that has one. */
    public TensorImpl retain() {
        if (references > 0) {
            REFERENCES.incrementAndGet(this);
        }
        return this;
    }

    /** Adds a reference, unless another thread has just released the last. */
    public boolean tryRetain() {
        int seen = references;
        while (seen > 0 && !REFERENCES.compareAndSet(this, seen, seen + 1)) {
            seen = references;
        }
        return seen != 0;
    }

    public void release() {
        if (references > 0 && REFERENCES.decrementAndGet(this) == 0) {
            buffer.release();
            autograd.release();
        }
    }

    /** Leaves this to the collector. The caller must have a reference. */
    public TensorImpl escape() {
        if (references > 0) {
            references = ESCAPED;
            buffer.escape();
            autograd.escape();
        }
        return this;
    }

    /** Notes that a count of this is in a field, and goes unreleased if the field's object dies. */
    public void markInField() {
        if (references > 0) {
            buffer.escape();
            autograd.escape();
        }
    }

    public boolean hasEscaped() {
        return references < 0;
    }

    /** Whether anything but the caller's one reference can get at the elements. */
    boolean isShared() {
        return references != 1 || buffer.isShared();
    }

    /** Null stays null, so that the op can refuse it by name. */
    @SuppressWarnings("NullAway")
    public static TensorImpl unwrap(TensorHandle handle) {
        return handle == null ? null : handle.impl;
    }

    public static List<TensorImpl> unwrapAll(List<? extends TensorHandle> handles) {
        return handles.stream().map(TensorImpl::unwrap).toList();
    }

    /** Returns the same object each time, so an op that returns its input gives the caller's own tensor back. */
    public TensorHandle handle() {
        return handle != null ? handle : TensorHandle.factory.apply(this);
    }

    /** Checks a tensor that a user passed to {@code op}. */
    public static TensorImpl argument(String op, @Nullable TensorImpl tensor) {
        if (tensor == null) {
            throw new NullPointerException(op + ": the tensor is null");
        }
        return tensor.open(op);
    }

    public boolean isClosed() {
        return closed || buffer.isClosed();
    }

    /** Marks the result of an op that copies only where it must, since its caller cannot know whose buffer it would close. */
    public TensorImpl copyOrBorrowed(TensorImpl source) {
        if (!buffer.equals(source.buffer)) {
            return this;
        }
        TensorImpl result = this;
        if (equals(source)) {
            buffer.retain();
            autograd.retain();
            result = make(OpScope.current(), buffer, layout, dtype, device, autograd, place);
            result.isParameter = isParameter;
        }
        result.borrowed = true;
        return result;
    }

    /** Returns a key that is equal for a tensor and one that {@link #copyOrBorrowed} gave for it. */
    public Object identity() {
        return List.of(autograd, place);
    }

    public TensorImpl open(String op) {
        if (isClosed()) {
            throw usedAfterClose(op);
        }
        return this;
    }

    /** Refuses a tensor that has no values, for an op that reads them or whose result's shape depends on them. */
    public TensorImpl withValues(String op) {
        if (!open(op).device.hasElements()) {
            throw new IllegalStateException(op + ": needs the values of a " + dtype + layout + " tensor on "
                    + device.name() + ", which has none; leave this out of the rehearsal, or run it on a real device");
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
        if (autograd.node != null && !Autograd.tracks(this)) {
            return alias(changed);
        }
        Layout part = place == layout ? changed : change.apply(place);
        buffer.retain();
        autograd.retain();
        TensorImpl view = make(OpScope.current(), buffer, changed, dtype, device, autograd, part);
        view.borrowed = borrowed;
        return view;
    }

    /** A tensor on the same buffer that autograd does not connect with this one. */
    public TensorImpl alias(Layout layout) {
        Layout whole = layout.packed();
        buffer.retain();
        TensorImpl alias = make(OpScope.current(), buffer, layout, dtype, device, new AutogradMeta(whole), whole);
        alias.borrowed = borrowed;
        return alias;
    }

    /** Returns a stand-in for tracing. Its buffer is closed, so every op refuses it but those that know of tracing. */
    public TensorImpl standIn(ScalarType dtype, long[] shape, AutogradMeta.Traced value) {
        Buffer none = Buffer.closed(buffer.allocator());
        Layout dense = Layout.dense("fuse", shape);
        TensorImpl standIn = make(OpScope.current(), none, dense, dtype, device, new AutogradMeta(layout), layout);
        standIn.autograd.traced = value;
        return standIn;
    }

    /** Parts this tensor, as autograd sees it, from the views that it has had so far, and gives it a node or none. */
    synchronized void resetAutograd(boolean asLeaf) {
        AutogradMeta old = autograd;
        place = layout.packed();
        autograd = new AutogradMeta(place);
        if (hasEscaped() || old.isOfGradient) {
            escape().autograd.escape();
        } else if (old.hasEscaped()) {
            autograd.escape();
        }
        if (asLeaf) {
            isParameter = true;
            autograd.setNode(new GradNode(null, this));
            // A view may be of an activation.
            if (!buffer.role().kind().isActivation() || !buffer.isShared()) {
                buffer.setRole(buffer.role().as(Role.Kind.PARAMETERS));
            }
        }
        old.release();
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

    /** Returns this tensor itself if it has the dtype, and otherwise a copy. */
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

    /** Does what a user's {@code close()} asks. Ops never call this: their {@link OpScope} frees what they make. */
    public void close() {
        if (borrowed && buffer.isShared()) {
            closed = true;
        } else {
            buffer.close();
        }
    }

    public long address() {
        return buffer.address() + layout.offset * dtype.itemSize();
    }

    Operand flatOperand() {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), dtype.flatStrides);
    }

    /** Keeps the memory until the buffer is unpinned, and counts as a use of it. False if it is closed. */
    public boolean tryPin() {
        boolean pinned = !closed && buffer.pin();
        if (pinned) {
            buffer.touch(OpScope.current().place(buffer.allocator()));
        }
        return pinned;
    }

    public Operand operand(int rank) {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), layout.byteStrides(rank, dtype.itemSize()));
    }

    public TensorImpl setUserLock(String op, boolean locked) {
        if (!buffer.pin()) {
            throw usedAfterClose(op);
        }
        try {
            buffer.setUserLock(locked);
        } finally {
            buffer.unpin();
        }
        return this;
    }

    public TensorImpl requireFloat(String op) {
        if (!dtype.isFloatingPoint()) {
            throw notDefined(op, dtype, ScalarType.FLOAT32);
        }
        return this;
    }

    public static IllegalArgumentException notDefined(String op, ScalarType dtype, ScalarType suggested) {
        return new IllegalArgumentException(
                op + ": not defined for " + dtype + "; convert first, as with to(" + suggested + ")");
    }
}
