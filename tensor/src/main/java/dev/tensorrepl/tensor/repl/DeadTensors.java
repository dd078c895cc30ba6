package dev.tensorrepl.tensor.repl;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Frees the tensors that a cell's code is provably done with at once, while their memory is still in the processor's
 * cache. The weaver puts calls of these methods into that code.
 *
 * <p>Any thread can read a session's variable, so its old value may be in use elsewhere. Therefore a tensor's owner is
 * the thread that stored it new, until some read could keep it.
 */
public final class DeadTensors {
    // Any other owner is a thread's id.
    private static final long SHARED = 0;
    private static final long REPLACED = -1;
    private static final AtomicLongFieldUpdater<TensorImpl> OWNER =
            AtomicLongFieldUpdater.newUpdater(TensorImpl.class, "owner");

    private DeadTensors() {}

    /** For a value that nothing refers to but perhaps a call's result. Frees it, unless a view or a graph has been on it. */
    public static void release(@Nullable Object result, @Nullable Object dead) {
        if (dead instanceof Tensor tensor && !tensor.equals(result) && unwrap(tensor).alone) {
            tensor.close();
        }
    }

    /** Notes that this thread is putting a new result into a variable. */
    public static void adopt(@Nullable Object value) {
        if (value instanceof Tensor tensor) {
            OWNER.lazySet(unwrap(tensor), Thread.currentThread().threadId());
        }
    }

    /**
     * Notes a read from a variable. Returns false if its tensor has just been {@link #replaced} and freed.
     *
     * @param briefly whether the reader forgets it before it can assign to any variable
     */
    public static boolean read(@Nullable Object value, boolean briefly) {
        if (!(value instanceof Tensor tensor)) {
            return true;
        }
        TensorImpl impl = unwrap(tensor);
        long owner = impl.owner;
        if (owner == SHARED || (briefly && owner == Thread.currentThread().threadId())) {
            return true;
        }
        return owner != REPLACED && (OWNER.compareAndSet(impl, owner, SHARED) || impl.owner == SHARED);
    }

    /** Releases the former value of a variable, if this thread adopted it, and it was only read briefly and only here. */
    public static void replaced(@Nullable Object value) {
        if (value instanceof Tensor tensor
                && OWNER.compareAndSet(unwrap(tensor), Thread.currentThread().threadId(), REPLACED)) {
            release(null, tensor);
        }
    }
}
