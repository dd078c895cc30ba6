package dev.tensorrepl.tensor;

/** What sorted elements make easy to find: the distinct ones, and where others belong. Each NaN is distinct. */
final class Searching {
    private Searching() {}

    static Tensor unique(Tensor x) {
        try (Tensor sorted = sorted("unique", x);
                Tensor starts = starts(sorted)) {
            return sorted.get(starts);
        }
    }

    static Tensor uniqueCounts(Tensor x) {
        try (Tensor sorted = sorted("uniqueCounts", x);
                Tensor starts = starts(sorted);
                Tensor positions = Selection.positions("uniqueCounts", starts);
                Tensor end = Creation.zerosLike("uniqueCounts", positions, new long[] {1})
                        .fill_(x.layout.count);
                Tensor bounds = Tensors.cat(0, positions, end)) {
            return bounds.diff(0);
        }
    }

    static Tensor uniqueInverse(Tensor x) {
        String op = "uniqueInverse";
        Tensor flat = x.open(op).detach().flatten();
        try (Tensor order = Ordering.argsort(op, flat, 0, false);
                Tensor sorted = Gathering.pick(op, flat, 0, order);
                Tensor starts = starts(sorted);
                Tensor ranks = starts.cumsum(0).sub_(1)) {
            return Gathering.write(op, x.blank(op, DType.INT64, flat.layout.shape), 0, order, ranks, false)
                    .reshape(x.layout.shape);
        }
    }

    /** A binary search for all values at once: each pass settles one bit of the answers. */
    static Tensor searchSorted(Tensor sorted, Tensor values, boolean right) {
        String op = "searchSorted";
        if (sorted.open(op).beside(op, values).layout.rank() != 1) {
            throw new IllegalArgumentException(op + ": the sorted tensor " + sorted.layout + " is not a vector");
        }
        long size = sorted.layout.count;
        Tensor wanted = values.detach().flatten();
        Tensor passed = Creation.filled(op, values, DType.INT64, wanted.layout.shape, 0);
        for (long step = Long.highestOneBit(size); step > 0; step >>= 1) {
            try (Scratch scratch = new Scratch(op)) {
                Tensor further = scratch.add(passed.add(step)).clamp_(0, size);
                Tensor last = scratch.add(Gathering.pick(op, sorted.detach(), 0, scratch.add(further.sub(1))));
                Tensor tooFar = scratch.add(right ? last.gt(wanted) : last.ge(wanted));
                if (last.dtype.isFloatingPoint()) {
                    // A NaN at the end of the sorted ones is beyond every number.
                    Tensor beyond = scratch.add(scratch.add(last.isNaN()).gt(scratch.add(wanted.isNaN())));
                    tooFar = scratch.add(tooFar.logicalOr(beyond));
                }
                Kernels.map(op, Op.WHERE.formula, DType.INT64, passed, tooFar, passed, further);
            }
        }
        return passed.reshape(values.layout.shape);
    }

    static Tensor isIn(Tensor x, Tensor candidates) {
        if (x.open("isIn").beside("isIn", candidates).layout.count == 0 || candidates.layout.count == 0) {
            return Creation.filled("isIn", x, DType.BOOL, x.layout.shape, 0);
        }
        try (Tensor sorted = sorted("isIn", candidates);
                Tensor places = searchSorted(sorted, x, false).clamp_(0, sorted.layout.count - 1);
                Tensor found = Gathering.pick("isIn", sorted, 0, places.flatten())) {
            return found.eq(x.flatten()).reshape(x.layout.shape);
        }
    }

    private static Tensor sorted(String op, Tensor x) {
        return x.open(op).detach().flatten().sort(0);
    }

    /** Whether each element differs from the one before it. */
    private static Tensor starts(Tensor sorted) {
        Tensor starts = Creation.filled("unique", sorted, DType.BOOL, sorted.layout.shape, 1);
        Kernels.map("unique", Op.NE.formula, sorted.dtype, starts.get("1:"), sorted.get("1:"), sorted.get(":-1"));
        return starts;
    }
}
