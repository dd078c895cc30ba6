package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;

/** NumPy's indexing by masks and index tensors. The leading dimensions that they cover are read as one. */
final class Selection {
    private final String op;
    private final Tensor x;

    /** How many leading dimensions are indexed. */
    private int covered;

    /** Row-major positions among those dimensions. */
    private final Tensor positions;

    private Selection(String op, Tensor x, List<Tensor> indices) {
        if (indices.isEmpty()) {
            throw new IllegalArgumentException(op + ": needs at least one index");
        }
        this.op = op;
        this.x = x.open(op);
        Tensor joined = null;
        for (Tensor index : indices) {
            x.beside(op, index);
            int first = covered;
            Tensor next = index.dtype == DType.BOOL ? coverByMask(index) : coverByIndex(index);
            long size = count(first, covered);
            joined = joined == null
                    ? next
                    : Elementwise.apply(op, Op.ADD, joined.mul(size), next.remainder(Math.max(1, size)));
        }
        this.positions = requireNonNull(joined);
    }

    static Tensor get(Tensor x, List<Tensor> indices) {
        Selection selection = new Selection("get", x, indices);
        Tensor rows = selection.rows();
        return Gathering.pick("get", rows, 0, selection.index(rows))
                .reshape(selection.shape(selection.positions.layout.shape));
    }

    static void set(Tensor x, List<Tensor> indices, Tensor values) {
        new Selection("set", x.beside("set", values), indices).write(values);
    }

    static void set(Tensor x, Tensor index, Number value) {
        try (Tensor single = x.open("set").blank("set", x.dtype, new long[0])) {
            set(x, Collections.singletonList(index), Copies.fill("set", single, Literal.of("set", value)));
        }
    }

    static Tensor nonzero(Tensor x) {
        int rank = x.open("nonzero").layout.rank();
        try (Scratch scratch = new Scratch("nonzero")) {
            Tensor positions = scratch.add(positions("nonzero", x));
            Tensor result = x.blank("nonzero", DType.INT64, new long[] {positions.layout.count, rank});
            for (int dim = rank - 1; dim >= 0; dim--) {
                Literal size = Literal.of(x.layout.shape[dim]);
                Kernels.map("nonzero", Op.REMAINDER.formula, DType.INT64, result.select(1, dim), positions, size);
                Kernels.map("nonzero", Op.FLOOR_DIV.formula, DType.INT64, positions, positions, size);
            }
            return result;
        }
    }

    /** The row-major positions of the elements that are not 0. */
    static Tensor positions(String op, Tensor x) {
        try (Scratch scratch = new Scratch(op)) {
            Tensor mask = x.layout.isDense() ? scratch.as(x, DType.BOOL) : scratch.copy(x, DType.BOOL);
            Tensor result = x.blank(op, DType.INT64, new long[] {Reduction.SUM.whole(mask)});
            try (var _ = new Pins(op, result, mask)) {
                x.backend().positions(mask.address(), mask.layout.count, result.address(), result.layout.count);
            }
            return result;
        }
    }

    private void write(Tensor given) {
        Copies.requireWritable(op, x);
        long[] picked = shape(positions.layout.shape);
        Tensor values = Copies.withoutLeadingOnes(given, picked.length).to(x.dtype);
        if (!Arrays.equals(Layout.broadcast(op, picked, values.layout.shape), picked)) {
            throw new IllegalArgumentException(op + ": cannot write " + given.layout + " into the "
                    + Arrays.toString(picked) + " that the index picks");
        }
        Tensor rows = rows();
        Tensor index = index(rows);
        Tensor source = values.expand(picked).reshape(index.layout.shape);
        boolean apart = !source.buffer.equals(x.buffer) && !index.buffer.equals(x.buffer);
        if (apart && rows.buffer.equals(x.buffer) && !Autograd.tracks(x) && !Autograd.tracks(source)) {
            x.buffer.countWrite();
            Gathering.write(op, rows, 0, index, source, false);
        } else {
            try (Tensor changed = Gathering.put(op, rows, 0, index, source, false)) {
                Copies.assign(op, changed.reshape(x.layout.shape), x);
            }
        }
    }

    private Tensor coverByMask(Tensor mask) {
        int first = cover(mask.layout.rank());
        if (!Arrays.equals(mask.layout.shape, Arrays.copyOfRange(x.layout.shape, first, covered))) {
            throw new IndexOutOfBoundsException(op + ": the mask " + mask.layout + " does not match " + x.layout
                    + " from dimension " + first + " on");
        }
        return positions(op, mask);
    }

    private Tensor coverByIndex(Tensor given) {
        long size = x.layout.shape[cover(1)];
        Tensor index = Gathering.asIndex(op, given);
        Gathering.requireInRange(op, "index", index, -size, size);
        return index;
    }

    /** Returns the first of the dimensions. */
    private int cover(int dimensions) {
        if (covered + dimensions > x.layout.rank()) {
            throw new IndexOutOfBoundsException(op + ": too many indices for the shape " + x.layout);
        }
        covered += dimensions;
        return covered - dimensions;
    }

    private Tensor rows() {
        return x.reshape(shape(count(0, covered)));
    }

    private Tensor index(Tensor rows) {
        return Gathering.spread(positions.reshape(positions.layout.count), rows.layout, 0);
    }

    private long count(int from, int to) {
        return Arrays.stream(x.layout.shape, from, to).reduce(1, (a, b) -> a * b);
    }

    /** These sizes, then those of the dimensions that are not indexed. */
    private long[] shape(long... leading) {
        return LongStream.concat(
                        Arrays.stream(leading), Arrays.stream(x.layout.shape).skip(covered))
                .toArray();
    }
}
