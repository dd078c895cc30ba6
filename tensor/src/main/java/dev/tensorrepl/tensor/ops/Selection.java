package dev.tensorrepl.tensor.ops;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Transfers;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;

/** NumPy's indexing by masks and index tensors. The leading dimensions that they cover are read as one. */
public final class Selection {
    private final String op;
    private final TensorImpl x;

    /** How many leading dimensions are indexed. */
    private int covered;

    /** Row-major positions among those dimensions. */
    private final TensorImpl positions;

    /** The tensor with those dimensions as one, and the positions in that. */
    private record Rows(TensorImpl elements, TensorImpl index) {}

    private Selection(String op, TensorImpl x, List<TensorImpl> indices) {
        if (indices.isEmpty()) {
            throw new IllegalArgumentException(op + ": needs at least one index");
        }
        this.op = op;
        this.x = x.open(op);
        TensorImpl joined = null;
        for (TensorImpl given : indices) {
            TensorImpl index = Transfers.to(op, TensorImpl.argument(op, given), x.device);
            int first = covered;
            TensorImpl next = index.dtype == ScalarType.BOOL ? coverByMask(index) : coverByIndex(index);
            long size = count(first, covered);
            joined = joined == null
                    ? next
                    : Elementwise.apply(op, Op.ADD, Op.MUL.of(joined, size), Op.REMAINDER.of(next, Math.max(1, size)));
        }
        this.positions = requireNonNull(joined);
    }

    public static TensorImpl get(TensorImpl x, List<TensorImpl> indices) {
        Selection selection = new Selection("get", x, indices);
        Rows rows = selection.rows(Autograd.tracks(x));
        return Gathering.pick("get", rows.elements(), 0, rows.index())
                .reshape(selection.shape(selection.positions.layout.shape));
    }

    public static void set(TensorImpl x, List<TensorImpl> indices, TensorImpl values) {
        TensorImpl near = Transfers.to("set", TensorImpl.argument("set", values), x.device);
        if (indices.size() != 1 || !tryFill(x.open("set"), TensorImpl.argument("set", indices.getFirst()), near)) {
            new Selection("set", x, indices).write(near);
        }
    }

    /** One value for a mask needs no list of positions. */
    private static boolean tryFill(TensorImpl x, TensorImpl mask, TensorImpl value) {
        int rank = mask.layout.rank();
        boolean plain = mask.dtype == ScalarType.BOOL
                && value.layout.count == 1
                && mask.device.equals(x.device)
                && rank <= x.layout.rank()
                && Arrays.equals(mask.layout.shape, 0, rank, x.layout.shape, 0, rank)
                && !mask.buffer.equals(x.buffer);
        if (plain) {
            Copies.requireWritable("set", x);
            TensorImpl wide = mask;
            while (wide.layout.rank() < x.layout.rank()) {
                wide = wide.unsqueeze(-1);
            }
            TensorImpl single = Copies.convert("set", value.reshape(), x.dtype);
            if (Autograd.tracks(x) || Autograd.tracks(single)) {
                Copies.assign("set", Elementwise.where("set", wide, single, x), x, true);
            } else {
                x.buffer.countWrite();
                Kernels.map("set", Op.WHERE.formula, x.dtype, x, wide, single, x);
            }
        }
        return plain;
    }

    public static void set(TensorImpl x, TensorImpl index, Number value) {
        TensorImpl single = x.open("set").blank("set", x.dtype, new long[0]);
        set(x, Collections.singletonList(index), Copies.fill("set", single, Literal.of("set", value)));
    }

    public static TensorImpl nonzero(TensorImpl x) {
        int rank = x.open("nonzero").layout.rank();

        long count = OpScope.call(() -> Reduction.SUM.whole(mask("nonzero", x)));
        TensorImpl result = x.blank("nonzero", ScalarType.INT64, new long[] {count, rank});
        TensorImpl all = x.detach();
        long[] passed = {0};
        long[] found = {0};
        Pieces.forEach(all, all, 2 * Pieces.size(x), (piece, _) -> {
            TensorImpl positions = Op.ADD.inPlace(positions("nonzero", piece), passed[0]);
            TensorImpl rows = result.narrow(0, found[0], positions.layout.count);
            for (int dim = rank - 1; dim >= 0; dim--) {
                Literal size = Literal.of(x.layout.shape[dim]);
                Kernels.map("nonzero", Op.REMAINDER.formula, ScalarType.INT64, rows.select(1, dim), positions, size);
                Kernels.map("nonzero", Op.FLOOR_DIV.formula, ScalarType.INT64, positions, positions, size);
            }
            passed[0] += piece.layout.count;
            found[0] += positions.layout.count;
        });
        return result;
    }

    private static TensorImpl mask(String op, TensorImpl x) {
        return x.withValues(op).layout.isDense() && x.dtype == ScalarType.BOOL
                ? x
                : Copies.copy(op, x, ScalarType.BOOL);
    }

    /** The row-major positions of the elements that are not 0. */
    static TensorImpl positions(String op, TensorImpl x) {
        return OpScope.step(() -> {
            TensorImpl mask = mask(op, x);
            TensorImpl result = x.blank(op, ScalarType.INT64, new long[] {Reduction.SUM.whole(mask)});
            try (var _ = new Pins(op, result, mask)) {
                x.device.positions(mask.address(), mask.layout.count, result.address(), result.layout.count);
            }
            return result;
        });
    }

    private void write(TensorImpl given) {
        Copies.requireWritable(op, x);
        long[] picked = shape(positions.layout.shape);
        TensorImpl values = Copies.withoutLeadingOnes(given, picked.length).to(x.dtype);
        if (!Arrays.equals(Layout.broadcast(op, picked, values.layout.shape), picked)) {
            throw new IllegalArgumentException(op + ": cannot write " + given.layout + " into the "
                    + Arrays.toString(picked) + " that the index picks");
        }
        boolean inPlace = !values.buffer.equals(x.buffer)
                && !positions.buffer.equals(x.buffer)
                && !Autograd.tracks(x)
                && !Autograd.tracks(values);
        Rows rows = rows(!inPlace);
        TensorImpl source = values.expand(picked).reshape(rows.index().layout.shape);
        if (inPlace) {
            x.buffer.countWrite();
            Gathering.write(op, rows.elements(), 0, rows.index(), source, false);
        } else {
            TensorImpl changed = Gathering.put(op, rows.elements(), 0, rows.index(), source, false);
            Copies.assign(op, changed.reshape(x.layout.shape), x);
        }
    }

    private TensorImpl coverByMask(TensorImpl mask) {
        int first = cover(mask.layout.rank());
        if (!Arrays.equals(mask.layout.shape, Arrays.copyOfRange(x.layout.shape, first, covered))) {
            throw new IndexOutOfBoundsException(op + ": the mask " + mask.layout + " does not match " + x.layout
                    + " from dimension " + first + " on");
        }
        return positions(op, mask);
    }

    private TensorImpl coverByIndex(TensorImpl given) {
        long size = x.layout.shape[cover(1)];
        TensorImpl index = Gathering.asIndex(op, given);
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

    /**
     * Returns rows to pick from. Unless they must be the tensor's own, in order, they are every position that it spans, so
     * that nothing is copied.
     */
    private Rows rows(boolean inOrder) {
        TensorImpl flat = positions.reshape(positions.layout.count);
        if (inOrder || covered == 1 || x.layout.isDense()) {
            TensorImpl elements = x.reshape(shape(count(0, covered)));
            return new Rows(elements, Gathering.spread(flat, elements.layout, 0));
        }
        TensorImpl offsets = Creation.zerosLike(op, flat, flat.layout.shape);
        long lowest = 0;
        long span = 1;
        for (int dim = covered - 1; dim >= 0; dim--) {
            long size = x.layout.shape[dim];
            long stride = x.layout.strides[dim];
            Elementwise.applyInPlace(Op.ADD, offsets, Op.MUL.inPlace(Op.REMAINDER.of(flat, size), stride));
            flat = Op.FLOOR_DIV.of(flat, size);
            lowest += Math.min(0, (size - 1) * stride);
            span += Math.abs((size - 1) * stride);
        }
        long[] strides = Layout.join(new long[] {1}, Arrays.copyOfRange(x.layout.strides, covered, x.layout.rank()));
        TensorImpl elements = x.alias(new Layout(shape(span), strides, x.layout.offset + lowest));
        return new Rows(elements, Gathering.spread(Op.SUB.inPlace(offsets, lowest), elements.layout, 0));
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
