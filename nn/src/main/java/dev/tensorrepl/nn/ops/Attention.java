package dev.tensorrepl.nn.ops;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.Product;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import dev.tensorrepl.tensor.ops.Products;
import dev.tensorrepl.tensor.ops.Reduction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Attention in tiles of some queries against all keys, so that its memory is linear in the sequence's length. A tile has a row
 * for each key, which lets every pass run along the queries. The backward pass computes the scores again.
 */
public final class Attention {
    private static final String OP = "scaledDotProductAttention";
    private static final long QUERIES = 64;
    private static final Expr NEVER = Expr.constant(Double.NEGATIVE_INFINITY);
    private static final Expr U = new Expr.Input(3);

    private static final Fold LARGEST =
            new Fold(Formula.MAX, Formula.MAX, new Formula(X.equalTo(NEVER).select(Expr.ZERO, X)));
    private static final Formula IF_ALLOWED = new Formula(Y.equalTo(Expr.ZERO).select(NEVER, X));
    private static final Formula ADD_SCALED = new Formula(X.plus(Y.times(Z)));
    private static final Formula SCALE_AND_ADD = new Formula(X.times(Z).plus(Y));
    private static final Formula AT_MOST = new Formula(X.atMost(Y).holds());

    /** Its inputs are a score, what is taken off, and the scale. */
    private static final Formula WEIGHT = new Formula(X.minus(Y).times(Z).apply(Primitive.EXP));

    /** A query that may see no key gives zeros. */
    private static final Formula SHARE = new Formula(Y.equalTo(Expr.ZERO).select(Expr.ZERO, X.over(Y)));

    /**
     * Its inputs are a score, the largest, the scale, and the inverse of the weights' sum. Its logarithm would vanish
     * beside a huge mask.
     */
    private static final Formula SHARED_WEIGHT =
            new Formula(X.minus(Y).times(Z).apply(Primitive.EXP).times(U));

    private static final Formula INVERSE =
            new Formula(X.equalTo(Expr.ZERO).select(Expr.ZERO, Expr.constant(1).over(X)));

    /** Its inputs are a weight's gradient, the weight, the result's dot product with its gradient, and the scale. */
    private static final Formula SLOPE = new Formula(X.minus(Z).times(Y).times(U));

    private final long[] batch;
    private final long queries;
    private final long keys;
    private final boolean causal;
    private final double scale;

    /** What {@link #scores} leaves of the scale. It applies that before a mask is added, which could overflow if unscaled. */
    private final double scaleLeft;

    // The size of a tile, and how many of those the last batch dimension has.
    private final long heads;
    private final long width;
    private final long groups;

    private Attention(TensorImpl q, TensorImpl k, boolean causal, boolean addsMask) {
        batch = Arrays.copyOf(q.layout.shape, q.layout.rank() - 2);
        queries = q.size(-2);
        keys = k.size(-2);
        this.causal = causal;
        scale = 1 / Math.sqrt((double) Math.max(1, q.size(-1)));
        scaleLeft = addsMask ? 1 : scale;
        long room = TileWorkers.tileSize(q) / 2 / Math.max(1, keys);
        width = Math.clamp(
                queries,
                1,
                causal && !q.device.isAccelerator() ? QUERIES : Math.max(QUERIES, Long.highestOneBit(room)));
        heads = Math.clamp(room / width, 1, Math.max(1, batch[batch.length - 1]));
        groups = Math.ceilDiv(batch[batch.length - 1], heads);
    }

    /** A mask is BOOL, true where a query may see a key, or floats that are added to the scores. */
    public static TensorImpl apply(
            TensorImpl q, TensorImpl k, TensorImpl v, @Nullable TensorImpl mask, boolean causal) {
        Checks.floats(OP, q, TensorImpl.argument(OP, k), TensorImpl.argument(OP, v));
        if (Math.min(q.layout.rank(), Math.min(k.layout.rank(), v.layout.rank())) < 2
                || q.size(-1) != k.size(-1)
                || k.size(-2) != v.size(-2)) {
            throw new IllegalArgumentException(OP + ": " + q.layout + ", " + k.layout + " and " + v.layout
                    + " are not [..., queries, size], [..., keys, size] and [..., keys, any size]");
        }
        long[] given =
                Layout.broadcast(OP, Products.batch(OP, q.layout, k.layout), Products.batch(OP, q.layout, v.layout));
        long[] batch = given.length == 0 ? new long[] {1} : given;
        List<TensorImpl> inputs = new ArrayList<>(Stream.of(q, k, v)
                .map(x -> forProducts(x).expand(Layout.join(batch, x.size(-2), x.size(-1))))
                .toList());
        if (mask != null) {
            q.beside(OP, mask);
            long[] scores = Layout.join(given, q.size(-2), k.size(-2));
            if (!Arrays.equals(Layout.broadcast(OP, scores, mask.layout.shape), scores)
                    || !(mask.dtype == ScalarType.BOOL || mask.dtype.isFloatingPoint())) {
                throw new IllegalArgumentException(OP + ": the mask " + mask.dtype + mask.layout
                        + " is not BOOL or floats that broadcast to " + Arrays.toString(scores));
            }
            inputs.add(mask.expand(Layout.join(batch, q.size(-2), k.size(-2))));
        }
        Attention plan =
                new Attention(inputs.get(0), inputs.get(1), causal, mask != null && mask.dtype != ScalarType.BOOL);
        return OpScope.step(() -> plan.forward(inputs)).to(q.dtype).reshape(Layout.join(given, q.size(-2), v.size(-1)));
    }

    private TensorImpl forward(List<TensorImpl> inputs) {
        TensorImpl q = inputs.get(0);
        TensorImpl v = inputs.get(2);
        TensorImpl result = blankLike(q, v.size(-1));
        TensorImpl levels = q.blank(OP, q.dtype, Layout.join(batch, 2, queries));
        long tiles = Math.ceilDiv(queries, width);
        if (isEmpty(q, v)) {
            Copies.fill(OP, result, Literal.of(0));
        }
        TileWorkers workers = new TileWorkers(OP, q, isEmpty(q, v) ? 0 : units() * tiles, heads * width * keys);
        TensorImpl scratch = workers.scratch(heads * width * keys);
        TensorImpl sums = workers.scratch(heads * width);
        TensorImpl triangle = triangle(q);
        workers.run(
                (lane, index) -> {
                    // Later tiles see more keys, so a stretch of units takes from both ends in turn.
                    long turn = index % tiles;
                    long first = (turn % 2 == 0 ? turn / 2 : tiles - 1 - turn / 2) * width;
                    long unit = index / tiles;
                    Tile weights = scores(
                            inputs, triangle, unit, first, Tile.of(scratch).narrow(0, lane, 1));
                    Tile both = part(levels, unit).narrow(2, first, weights.size(2));
                    Tile level = both.narrow(1, 0, 1);
                    Tile sum = Tile.of(sums).narrow(0, lane, 1).dense(weights.size(0), 1, weights.size(2));
                    level.fold(LARGEST, Double.NEGATIVE_INFINITY, weights);
                    weights.map(WEIGHT, weights, level, sum.number(scaleLeft));
                    sum.fold(Reduction.TOTAL, 0, weights);
                    Tile out = part(result, unit).narrow(1, first, weights.size(2));
                    out.multiply(weights.transposed(), part(v, unit).narrow(1, 0, weights.size(1)), false);
                    out.map(SHARE, out, sum.transposed());
                    both.narrow(1, 1, 1).map(INVERSE, sum);
                },
                inputs.toArray(TensorImpl[]::new));
        boolean ofMask = inputs.size() > 3 && Autograd.tracks(inputs.get(3));
        return Autograd.record(
                OP,
                result,
                inputs,
                (grad, saved) ->
                        gradients(grad, saved[0], saved[1], List.of(saved).subList(2, saved.length), ofMask),
                Stream.concat(Stream.of(result, levels), inputs.stream()).toArray(TensorImpl[]::new));
    }

    private List<@Nullable TensorImpl> gradients(
            TensorImpl given, TensorImpl result, TensorImpl levels, List<TensorImpl> inputs, boolean ofMask) {
        TensorImpl q = inputs.get(0);
        List<TensorImpl> slopes = new ArrayList<>(inputs.stream()
                .limit(3)
                .map(x -> Copies.fill(OP, blankLike(x, x.size(-1)), Literal.of(0)))
                .toList());
        if (ofMask) {
            slopes.add(Creation.filled(OP, q, q.dtype, inputs.get(3).layout.withoutRepeats().shape, 0));
        }
        OpScope.run(() -> {
            TensorImpl grad = forProducts(given);
            Axes last = Axes.of(OP, grad, -1);
            TensorImpl dots = Kernels.fold(OP, Reduction.DOT, grad.dtype, Literal.of(0), grad.dtype, last, grad, result)
                    .mT();
            // Heads may share a mask, and so its gradient.
            long perLane = ofMask ? Integer.MAX_VALUE : 2 * heads * width * keys;
            TileWorkers workers = new TileWorkers(OP, q, isEmpty(q, inputs.get(2)) ? 0 : units(), perLane);
            TensorImpl scratch = workers.scratch(2 * heads * width * keys);
            TensorImpl triangle = triangle(q);
            workers.run(
                    (lane, unit) -> {
                        Tile halves = Tile.of(scratch).narrow(0, lane, 1).dense(2, heads * width * keys);
                        for (long first = 0; first < queries; first += width) {
                            Tile weights = scores(inputs, triangle, unit, first, halves);
                            long seen = weights.size(1);
                            long count = weights.size(2);
                            Tile slope = halves.narrow(0, 1, 1).dense(weights.size(0), seen, count);
                            Tile back = part(grad, unit).narrow(1, first, count);
                            Tile both = part(levels, unit).narrow(2, first, count);
                            Tile largest = both.narrow(1, 0, 1);
                            weights.map(
                                    SHARED_WEIGHT, weights, largest, weights.number(scaleLeft), both.narrow(1, 1, 1));
                            part(slopes.get(2), unit).narrow(1, 0, seen).multiply(weights, back, true);
                            slope.multiply(part(inputs.get(2), unit).narrow(1, 0, seen), back.transposed(), false);
                            Tile dot = part(dots, unit).narrow(2, first, count);
                            slope.map(SLOPE, slope, weights, dot, slope.number(scale));
                            Tile seenKeys = part(inputs.get(1), unit).narrow(1, 0, seen);
                            part(slopes.get(0), unit)
                                    .narrow(1, first, count)
                                    .multiply(slope.transposed(), seenKeys, false);
                            part(slopes.get(1), unit)
                                    .narrow(1, 0, seen)
                                    .multiply(slope, part(q, unit).narrow(1, first, count), true);
                            if (ofMask) {
                                addToMask(slopes.get(3), unit, first, slope, halves);
                            }
                        }
                    },
                    Stream.concat(Stream.of(grad, levels), inputs.stream()).toArray(TensorImpl[]::new));
        });
        return Arrays.asList(Arrays.copyOf(slopes.toArray(TensorImpl[]::new), inputs.size()));
    }

    /**
     * Returns the scores by head, key and query, still to be multiplied by {@link #scaleLeft}. It leaves out the keys that
     * a causal tile cannot see.
     */
    private Tile scores(List<TensorImpl> inputs, @Nullable TensorImpl triangle, long unit, long first, Tile scratch) {
        long count = Math.min(width, queries - first);
        long seen = causal ? Math.min(keys, first + count) : keys;
        Tile q = part(inputs.get(0), unit).narrow(1, first, count);
        Tile scores = scratch.dense(q.size(0), seen, count);
        scores.multiply(part(inputs.get(1), unit).narrow(1, 0, seen), q.transposed(), false);
        if (inputs.size() > 3) {
            Tile mask = part(inputs.get(3), unit)
                    .narrow(1, first, count)
                    .narrow(2, 0, seen)
                    .transposed();
            scores.map(
                    inputs.get(3).dtype == ScalarType.BOOL ? IF_ALLOWED : SCALE_AND_ADD,
                    scores,
                    mask,
                    scores.number(scale));
        }
        if (triangle != null && seen > first) {
            Tile diagonal = scores.narrow(1, first, seen - first);
            Tile allowed = Tile.of(triangle).narrow(0, 0, seen - first).narrow(1, 0, count);
            diagonal.map(IF_ALLOWED, diagonal, allowed.order(-1, 0, 1));
        }
        return scores;
    }

    private void addToMask(TensorImpl mask, long unit, long first, Tile slope, Tile scratch) {
        Tile part = part(mask, unit).transposed();
        part = part.narrow(0, 0, mask.size(-3) == 1 ? 1 : slope.size(0))
                .narrow(1, 0, Math.min(part.size(1), slope.size(1)));
        part = mask.size(-2) == 1 ? part : part.narrow(2, first, slope.size(2));
        Tile sum = scratch.dense(part.size(0), part.size(1), part.size(2));
        sum.fold(Reduction.TOTAL, 0, slope);
        part.map(ADD_SCALED, part, sum, sum.number(1 / scale));
    }

    /** Returns a mask that is not 0 where a key of a tile's diagonal comes no later than the query. */
    private @Nullable TensorImpl triangle(TensorImpl model) {
        if (!causal) {
            return null;
        }
        TensorImpl mask = model.blank(OP, model.dtype, new long[] {width, width});
        return Kernels.map(OP, AT_MOST, ScalarType.INT64, mask, Literal.counting(0, 1, 0), Literal.counting(0, 0, 1));
    }

    private long units() {
        return Layout.count(Arrays.copyOf(batch, batch.length - 1)) * groups;
    }

    private static boolean isEmpty(TensorImpl q, TensorImpl v) {
        return q.layout.count == 0 || v.layout.count == 0;
    }

    /** Returns the matrices of a unit's heads. */
    private Tile part(TensorImpl x, long unit) {
        int last = batch.length - 1;
        long head = unit % groups * heads;
        Tile tile = Tile.of(x).narrow(last, head, Math.min(heads, batch[last] - head));
        long rest = unit / groups;
        for (int dim = last - 1; dim >= 0; rest /= batch[dim--]) {
            tile = tile.narrow(dim, rest % batch[dim], 1);
        }
        return tile.order(last, last + 1, last + 2);
    }

    /** Allocates with heads inside positions if the model has them so, which lets the caller join them with no copy. */
    private static TensorImpl blankLike(TensorImpl model, long size) {
        int rank = model.layout.rank();
        long[] shape = model.layout.narrow(rank - 1, 0, size).shape;
        if (model.layout.strides[rank - 3] == 0 || model.layout.strides[rank - 3] >= model.layout.strides[rank - 2]) {
            return model.blank(OP, model.dtype, shape);
        }
        long[] swapped = Layout.join(Arrays.copyOf(shape, rank - 3), shape[rank - 2], shape[rank - 3], size);
        return Views.transpose(model.blank(OP, model.dtype, swapped), -2, -3).detach();
    }

    private static TensorImpl forProducts(TensorImpl x) {
        long[] strides = x.layout.strides;
        boolean usable =
                Product.Storage.of(x.size(-2), x.size(-1), strides[strides.length - 2], strides[strides.length - 1])
                        != null;
        return usable ? x.to(x.dtype.arithmetic()) : Copies.convert(OP, x, x.dtype.arithmetic());
    }
}
