package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Backends;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** Takes a tensor apart for saving, so that none, however large or strided, needs a second copy of itself. */
final class Slices {
    private Slices() {}

    interface Visitor {
        /** The slice is contiguous, and is closed afterwards. */
        void visit(Tensor slice) throws IOException;
    }

    /** Visits all elements in row-major order, in slices of at most {@code mostElements}. */
    static void forEach(Tensor tensor, long mostElements, Visitor visitor) throws IOException {
        Meter.stopIfInterrupted();
        Tensor whole = tensor.detach();
        if (whole.numel() > mostElements) {
            long rows = whole.shape()[0];
            long step = mostElements / (whole.numel() / rows);
            for (long row = 0; row < rows; row += Math.max(1, step)) {
                Tensor part = step == 0 ? whole.get(row) : whole.get(row + ":" + Math.min(rows, row + step));
                forEach(part, mostElements, visitor);
            }
        } else if (whole.numel() > 0) {
            try (Tensor slice = whole.copy()) {
                visitor.visit(slice);
            }
        }
    }

    static void writeLittleEndian(Tensor tensor, OutputStream out) throws IOException {
        int size = tensor.dtype().itemSize();
        byte[] chunk = new byte[(int) Math.min(Filling.CHUNK_BYTES, tensor.nbytes())];
        forEach(tensor, chunk.length / size, slice -> {
            MemorySegment bytes = MemorySegment.ofArray(chunk).asSlice(0, slice.nbytes());
            Backends.of(slice.device()).read(slice.pointer(), bytes);
            StoredArray.swapUnlessNative(bytes, size, ByteOrder.LITTLE_ENDIAN);
            out.write(chunk, 0, (int) bytes.byteSize());
        });
    }
}
