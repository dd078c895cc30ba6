package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.List;

/** What sorted elements make easy to find: the distinct ones, and where others belong. Each NaN is distinct. */
public final class Searching {
    private Searching() {}

    public static TensorImpl unique(TensorImpl x) {
        TensorImpl sorted = sorted("unique", x.withValues("unique"));
        TensorImpl starts = starts(sorted);
        return Selection.get(sorted, List.of(starts));
    }

    public static TensorImpl uniqueCounts(TensorImpl x) {
        TensorImpl sorted = sorted("uniqueCounts", x);
        TensorImpl starts = starts(sorted);
        TensorImpl positions = Selection.positions("uniqueCounts", starts);
        TensorImpl end = Creation.filled("uniqueCounts", x, ScalarType.INT64, new long[] {1}, x.layout.count);
        TensorImpl bounds = Joining.concatenate("cat", 0, List.of(positions, end));
        return Scans.diff(bounds, 0);
    }

    public static TensorImpl uniqueInverse(TensorImpl x) {
        String op = "uniqueInverse";
        TensorImpl flat = x.open(op).detach().flatten();
        TensorImpl order = Ordering.argsort(op, flat, 0, false);
        TensorImpl sorted = Gathering.pick(op, flat, 0, order);
        TensorImpl starts = starts(sorted);
        TensorImpl ranks = Op.SUB.inPlace(Scans.cumsum(starts, 0), 1);
        return Gathering.write(op, x.blank(op, ScalarType.INT64, flat.layout.shape), 0, order, ranks, false)
                .reshape(x.layout.shape);
    }

    public static TensorImpl searchSorted(TensorImpl sorted, TensorImpl values, boolean right) {
        String op = "searchSorted";
        if (sorted.open(op).beside(op, values).layout.rank() != 1) {
            throw new IllegalArgumentException(op + ": the sorted tensor " + sorted.layout + " is not a vector");
        }
        TensorImpl places = values.blank(op, ScalarType.INT64, values.layout.shape);
        Pieces.forEach(
                values,
                places,
                Pieces.size(values),
                (piece, out) -> Copies.write(
                        op, search(op, sorted, piece.detach().flatten(), right).reshape(out.layout.shape), out));
        return places;
    }

    /** A binary search for all values at once: each pass settles one bit of the answers. */
    private static TensorImpl search(String op, TensorImpl sorted, TensorImpl wanted, boolean right) {
        long size = sorted.layout.count;
        TensorImpl passed = Creation.filled(op, wanted, ScalarType.INT64, wanted.layout.shape, 0);
        for (long bit = Long.highestOneBit(size); bit > 0; bit >>= 1) {
            long step = bit;
            OpScope.run(() -> {
                TensorImpl further = Op.CLAMP_MAX.inPlace(Op.ADD.of(passed, step), size);
                TensorImpl last = Gathering.pick(op, sorted.detach(), 0, Op.SUB.of(further, 1));
                TensorImpl tooFar = (right ? Op.GT : Op.GE).of(last, wanted);
                if (last.dtype.isFloatingPoint()) {
                    // A NaN at the end of the sorted ones is beyond every number.
                    tooFar = Op.LOGICAL_OR.of(tooFar, Op.GT.of(Op.IS_NAN.of(last), Op.IS_NAN.of(wanted)));
                }
                Kernels.map(op, Op.WHERE.formula, ScalarType.INT64, passed, tooFar, passed, further);
            });
        }
        return passed;
    }

    public static TensorImpl isIn(TensorImpl x, TensorImpl candidates) {
        if (x.open("isIn").beside("isIn", candidates).layout.count == 0 || candidates.layout.count == 0) {
            return Creation.filled("isIn", x, ScalarType.BOOL, x.layout.shape, 0);
        }
        TensorImpl sorted = sorted("isIn", candidates);
        TensorImpl result = x.blank("isIn", ScalarType.BOOL, x.layout.shape);
        Pieces.forEach(x, result, Pieces.size(x), (piece, out) -> {
            TensorImpl wanted = piece.detach().flatten();
            TensorImpl places = Op.CLAMP_MAX.inPlace(search("isIn", sorted, wanted, false), sorted.layout.count - 1);
            Copies.write(
                    "isIn",
                    Op.EQ.of(Gathering.pick("isIn", sorted, 0, places), wanted).reshape(out.layout.shape),
                    out);
        });
        return result;
    }

    private static TensorImpl sorted(String op, TensorImpl x) {
        return Ordering.sort(x.open(op).detach().flatten(), 0, false);
    }

    /** Whether each element differs from the one before it. */
    private static TensorImpl starts(TensorImpl sorted) {
        TensorImpl starts = Creation.filled("unique", sorted, ScalarType.BOOL, sorted.layout.shape, 1);
        TensorImpl later = Indexing.select("unique", sorted, "1:");
        TensorImpl earlier = Indexing.select("unique", sorted, ":-1");
        Kernels.map("unique", Op.NE.formula, sorted.dtype, Indexing.select("unique", starts, "1:"), later, earlier);
        return starts;
    }
}
