package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Backends;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A new tensor that is filled from first element to last. Closing this frees the tensor, unless it was finished. */
final class Filling implements AutoCloseable {
    /** Fits the processor's cache, and the JVM's small young generation. */
    static final int CHUNK_BYTES = 1 << 18;

    private final ByteBuffer staged;
    private final Tensor tensor;
    private long written;
    private boolean finished;

    Filling(DType dtype, long... shape) {
        long bytes = dtype.itemSize();
        for (long size : shape) {
            bytes *= size;
        }
        staged = ByteBuffer.allocate((int) Math.min(CHUNK_BYTES, bytes)).order(ByteOrder.nativeOrder());
        tensor = Tensors.empty(dtype, shape);
    }

    /** Where the next elements go. There is room for at least one. */
    ByteBuffer room() {
        if (!staged.hasRemaining()) {
            flush();
        }
        return staged;
    }

    Tensor finish() {
        flush();
        finished = true;
        return tensor;
    }

    @Override
    public void close() {
        if (!finished) {
            tensor.close();
        }
    }

    private void flush() {
        int count = staged.flip().remaining();
        if (count > 0) {
            // The tensor stays reachable, since close() is still to come.
            Backends.of(tensor.device()).write(MemorySegment.ofBuffer(staged), tensor.pointer() + written);
        }
        written += count;
        staged.clear();
    }
}
