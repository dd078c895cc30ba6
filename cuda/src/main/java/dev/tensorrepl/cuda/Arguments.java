package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Grid;
import java.util.Arrays;

/** The one parameter of a kernel: a struct of 64-bit integers, as its template declares it. */
final class Arguments {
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

    /** It may be longer than the struct. */
    long[] values() {
        return values;
    }
}
