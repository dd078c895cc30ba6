package dev.tensorrepl.tensor.convert;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.Buffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** Moves elements between tensors and the memory of other libraries: NIO buffers and memory segments. */
public final class ForeignMemory {
    private ForeignMemory() {}

    /** A copy of the elements from a buffer's position to its limit. */
    public static TensorImpl toTensor(Buffer buffer) {
        if (buffer instanceof CharBuffer) {
            throw new IllegalArgumentException("tensor: no dtype holds the chars of a CharBuffer; use a ShortBuffer");
        }
        MemorySegment bytes = MemorySegment.ofBuffer(buffer);
        return switch (buffer) {
            case ShortBuffer shorts -> copy(bytes, ScalarType.INT16, JAVA_SHORT_UNALIGNED.withOrder(shorts.order()));
            case IntBuffer ints -> copy(bytes, ScalarType.INT32, JAVA_INT_UNALIGNED.withOrder(ints.order()));
            case LongBuffer longs -> copy(bytes, ScalarType.INT64, JAVA_LONG_UNALIGNED.withOrder(longs.order()));
            case FloatBuffer floats -> copy(bytes, ScalarType.FLOAT32, JAVA_INT_UNALIGNED.withOrder(floats.order()));
            case DoubleBuffer doubles ->
                copy(bytes, ScalarType.FLOAT64, JAVA_LONG_UNALIGNED.withOrder(doubles.order()));
            default -> copy(bytes, ScalarType.INT8, JAVA_BYTE);
        };
    }

    /** A copy, which is a row of all the elements if the shape has no dimensions. */
    public static TensorImpl toTensor(MemorySegment bytes, ScalarType dtype, long[] shape) {
        long count = requireNonNull(bytes, "tensor: the segment is null").byteSize() / dtype.itemSize();
        long[] wanted = shape.length == 0 && count != 1 ? new long[] {count} : shape;
        Layout layout = Layout.dense("tensor", wanted.clone());
        if (layout.count != count || bytes.byteSize() % dtype.itemSize() != 0) {
            throw new IllegalArgumentException("tensor: " + dtype + layout + " takes " + layout.count * dtype.itemSize()
                    + " bytes, but the segment has " + bytes.byteSize() + "; use asSlice or reinterpret");
        }
        TensorImpl result = Creation.empty("tensor", dtype == ScalarType.BOOL ? ScalarType.UINT8 : dtype, wanted);
        try (var _ = new Pins("tensor", result)) {
            result.device.write(bytes, result.address());
        }
        // A BOOL is 0 or 1, whatever the byte was.
        return result.to(dtype);
    }

    /** The memory of a tensor, which then stays until neither it nor the segment can be reached. */
    @SuppressWarnings({"restricted", "MustBeClosedChecker"})
    public static MemorySegment share(TensorImpl x) {
        if (!x.withValues("segment").device.isHost()) {
            throw new IllegalStateException(
                    "segment: this tensor is on " + x.device.name() + "; move it first, with to(cpu())");
        } else if (!x.layout.isDense()) {
            throw new IllegalStateException(
                    "segment: this " + x.dtype + x.layout + " tensor is not contiguous; call contiguous() first");
        } else if (!x.tryPin()) {
            throw new IllegalStateException("segment: this tensor is closed");
        }
        // Nobody can close this arena, so the pin stays, and its action is just a reference from the segment.
        var buffer = x.detach().escape().buffer;
        return MemorySegment.ofAddress(x.address()).reinterpret(x.nbytes(), Arena.ofShared(), _ -> buffer.unpin());
    }

    private static TensorImpl copy(MemorySegment bytes, ScalarType dtype, ValueLayout stored) {
        TensorImpl result = Creation.empty("tensor", dtype, bytes.byteSize() / dtype.itemSize());
        try (var _ = new Pins("tensor", result)) {
            if (stored.order() == ByteOrder.nativeOrder()) {
                result.device.write(bytes, result.address());
                return result;
            }
            MemorySegment staged = MemorySegment.ofArray(new long[1 << 13]);
            for (long at = 0; at < bytes.byteSize(); at += staged.byteSize()) {
                MemorySegment piece = staged.asSlice(0, Math.min(staged.byteSize(), bytes.byteSize() - at));
                MemorySegment.copy(
                        bytes,
                        stored,
                        at,
                        piece,
                        stored.withOrder(ByteOrder.nativeOrder()),
                        0,
                        piece.byteSize() / stored.byteSize());
                result.device.write(piece, result.address() + at);
            }
        }
        return result;
    }
}
