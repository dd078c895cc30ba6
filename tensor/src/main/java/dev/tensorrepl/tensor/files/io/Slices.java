package dev.tensorrepl.tensor.files.io;

import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** Takes a tensor apart for saving, so that none, however large or strided, needs a second copy of itself. */
public final class Slices {
    private Slices() {}

    public interface Visitor {
        /** The slice is contiguous, and is freed afterwards. */
        void visit(TensorImpl slice) throws IOException;
    }

    /** Visits all elements in row-major order, in slices of at most {@code mostElements}. */
    public static void forEach(TensorImpl tensor, long mostElements, Visitor visitor) throws IOException {
        LoadMonitor.stopIfInterrupted();
        TensorImpl whole = tensor.detach();
        if (whole.layout.count > mostElements) {
            long rows = whole.layout.shape[0];
            long step = mostElements / (whole.layout.count / rows);
            for (long row = 0; row < rows; row += Math.max(1, step)) {
                TensorImpl part = step == 0 ? whole.select(0, row) : whole.narrow(0, row, Math.min(step, rows - row));
                forEach(part, mostElements, visitor);
            }
        } else if (whole.layout.count > 0) {
            OpScope.run(() -> visitor.visit(whole.copy()));
        }
    }

    public static void writeLittleEndian(TensorImpl tensor, OutputStream out) throws IOException {
        int size = tensor.dtype.itemSize();
        byte[] chunk = new byte[(int) Math.min(TensorFiller.CHUNK_BYTES, tensor.nbytes())];
        forEach(tensor, chunk.length / size, slice -> {
            MemorySegment bytes = MemorySegment.ofArray(chunk).asSlice(0, slice.nbytes());
            slice.device.read(slice.address(), bytes);
            StoredArray.swapUnlessNative(bytes, size, ByteOrder.LITTLE_ENDIAN);
            out.write(chunk, 0, (int) bytes.byteSize());
        });
    }
}
