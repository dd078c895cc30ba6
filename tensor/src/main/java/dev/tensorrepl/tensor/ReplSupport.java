package dev.tensorrepl.tensor;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Internals;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.function.Consumer;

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
    public Buffer bufferOf(Tensor tensor) {
        return tensor.buffer;
    }

    @Override
    public boolean forEachReference(Object object, Consumer<Object> gradient, Consumer<Object> graph) {
        if (object instanceof Tensor tensor) {
            Optional.ofNullable(tensor.lineage.step).ifPresent(tensor.isLeaf() ? gradient : graph);
            Optional.ofNullable(tensor.lineage.traced).ifPresent(graph);
        } else if (object instanceof Step step) {
            Optional.ofNullable(step.grad).ifPresent(gradient);
            for (Object each : step.links.toArray()) {
                if (each instanceof Step.Link link) {
                    graph.accept(link.source());
                    Arrays.stream(link.saved()).forEach(graph);
                }
            }
        }
        return object instanceof Tensor || object instanceof Step;
    }

    @Override
    public void warmUp() {
        WarmUp.run();
    }
}
