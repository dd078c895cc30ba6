package dev.tensorrepl.cuda;

import dev.tensorrepl.cuda.driver.CudaException;
import dev.tensorrepl.tensor.backend.Grid;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/** The one parameter of a kernel: a struct of 64-bit integers, as its template declares it. */
final class Arguments {
    static final int MAX_BYTES = 4096;

    private long[] values = new long[32];
    private int count;

    Arguments add(long... more) {
        if (count + more.length > values.length) {
            values = Arrays.copyOf(values, 2 * (count + more.length));
        }
        System.arraycopy(more, 0, values, count, more.length);
        count += more.length;
        return this;
    }

    Arguments add(Grid grid) {
        for (int dim = 0; dim < grid.rank(); dim++) {
            add(grid.size(dim));
        }
        for (int dim = 0; dim < grid.rank(); dim++) {
            add(grid.strides(dim));
        }
        return this;
    }

    void copyTo(MemorySegment block) {
        if (count > MAX_BYTES / Long.BYTES) {
            throw new CudaException(
                    "a kernel cannot take this many operands and dimensions; fuse fewer tensors at once");
        }
        MemorySegment.copy(values, 0, block, ValueLayout.JAVA_LONG, 0, count);
    }
}
