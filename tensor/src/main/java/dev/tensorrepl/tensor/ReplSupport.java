package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Internals;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/** The side of {@link Internals} that can see inside tensors. */
final class ReplSupport extends Internals {
    // Any other owner is a thread's id.
    private static final long SHARED = 0;
    private static final long REPLACED = -1;

    private static final AtomicLongFieldUpdater<Tensor> OWNER =
            AtomicLongFieldUpdater.newUpdater(Tensor.class, "owner");

    @Override
    public void release(Tensor dead) {
        if (dead.alone) {
            dead.close();
        }
    }

    @Override
    public void adopt(Tensor result) {
        OWNER.lazySet(result, Thread.currentThread().threadId());
    }

    @Override
    public boolean read(Tensor value, boolean briefly) {
        long owner = value.owner;
        if (owner == SHARED || (briefly && owner == Thread.currentThread().threadId())) {
            return true;
        }
        return owner != REPLACED && (OWNER.compareAndSet(value, owner, SHARED) || value.owner == SHARED);
    }

    @Override
    public void replaced(Tensor old) {
        if (OWNER.compareAndSet(old, Thread.currentThread().threadId(), REPLACED)) {
            release(old);
        }
    }

    @Override
    public boolean isOpen(Tensor tensor) {
        return !tensor.buffer.isClosed();
    }

    @Override
    public void warmUp() {
        WarmUp.run();
    }
}
