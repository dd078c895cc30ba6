package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.StridedLoop;
import dev.tensorrepl.tensor.cpu.x86.MatrixKernels;

/** Copies a matrix of elements of 4 or 8 bytes so that its rows become columns. It needs vector instructions. */
final class Transposer {
    private static final Transposer NARROW = new Transposer(ScalarType.INT32);
    private static final Transposer WIDE = new Transposer(ScalarType.INT64);

    private final MatrixKernels kernels;
    private final Operand elements;
    private final int size;

    private Transposer(ScalarType dtype) {
        size = dtype.itemSize();
        kernels = new MatrixKernels(size);
        elements = Accumulators.operand(dtype, 1);
    }

    static Transposer of(int size) {
        return size == Long.BYTES ? WIDE : NARROW;
    }

    /** The strides are between rows, and the sizes are the target's. */
    void copy(long target, long targetStride, long source, long sourceStride, int rows, int columns) {
        int lanes = MatrixKernels.VECTOR_BYTES / size;
        int pieces = rows * size / MatrixKernels.PIECE_BYTES;
        int wholeRows = pieces * MatrixKernels.PIECE_BYTES / size;
        int wholeColumns = pieces == 0 ? 0 : columns & -lanes;
        long[] strides = {targetStride, sourceStride};
        for (long column = 0; column < wholeColumns; column += lanes) {
            kernels.transpose(new long[] {target + column * size, source + column * sourceStride}, strides, pieces);
        }
        if (wholeRows < rows || wholeColumns < columns) {
            StridedLoop each = new StridedLoop(
                    Formula.COPY, elements.dtype(), new long[] {targetStride, size}, elements, elements);
            long[] across = {size, sourceStride};
            each.run(
                    rows - wholeRows,
                    across,
                    wholeColumns,
                    target + wholeRows * targetStride,
                    source + (long) wholeRows * size);
            each.run(
                    rows,
                    across,
                    columns - wholeColumns,
                    target + (long) wholeColumns * size,
                    source + wholeColumns * sourceStride);
        }
    }
}
