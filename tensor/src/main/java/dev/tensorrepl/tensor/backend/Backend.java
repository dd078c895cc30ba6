package dev.tensorrepl.tensor.backend;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.tensor.DType;
import java.lang.foreign.MemorySegment;

/**
 * The kernels of one device. Broadcasting, promotion and allocation have been done above; a kernel never allocates.
 * The caller keeps the operands' buffers pinned. A long kernel throws {@link CancellationException} when the calling
 * thread is interrupted.
 */
public interface Backend {
    Allocator allocator();

    /** Casts the inputs to {@code compute}, evaluates the formula, and casts the result to the output, everywhere. */
    void map(Formula formula, DType compute, long[] shape, Operand output, Operand... inputs);

    /**
     * Folds the inputs along the dimensions marked in {@code reduced}, with accumulators of type {@code compute} that
     * start at {@code identity}. The output has a stride for every dimension; those of reduced ones are ignored.
     */
    void reduce(
            Fold fold,
            DType compute,
            Operand identity,
            long[] shape,
            boolean[] reduced,
            Operand output,
            Operand... inputs);

    /** Fills contiguous memory. Element {@code i} depends on the key and on {@code i} alone. */
    void random(Distribution distribution, long key, DType dtype, long address, long count);

    /** Copies from the device until {@code host} is full. */
    void read(long address, MemorySegment host);

    /** Copies all of {@code host} to the device. */
    void write(MemorySegment host, long address);
}
