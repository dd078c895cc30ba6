package dev.tensorrepl.tensor;

/** Keeps the buffers of an op's tensors from being freed, by the collector or by {@code close()}, while it runs. */
final class Pins implements AutoCloseable {
    private final Tensor[] tensors;
    private int pinned;

    Pins(String op, Tensor... tensors) {
        this.tensors = tensors;
        for (Tensor tensor : tensors) {
            if (!tensor.buffer.pin()) {
                close();
                throw tensor.usedAfterClose(op);
            }
            pinned++;
        }
    }

    @Override
    public void close() {
        while (pinned > 0) {
            tensors[--pinned].buffer.unpin();
        }
    }
}
