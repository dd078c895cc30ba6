package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.Backends;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Formula;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** New tensors, on the default device or beside a model. */
final class Creation {
    private static final Formula RAMP = new Formula(X.times(Y).plus(Z));

    /** Advances once for each random tensor. */
    private static final AtomicLong KEY =
            new AtomicLong(ThreadLocalRandom.current().nextLong());

    private Creation() {}

    static Tensor empty(String op, DType dtype, long... shape) {
        requireNonNull(dtype, () -> op + ": the dtype is null");
        return Tensor.allocate(op, Backends.defaultDevice(), dtype, shape.clone());
    }

    /** With a model's shape, dtype and device. */
    static Tensor emptyLike(String op, Tensor model) {
        return Tensor.argument(op, model).blank(op, model.dtype, model.layout.shape);
    }

    /** With a model's dtype and device. */
    static Tensor zerosLike(String op, Tensor model, long[] shape) {
        return filled(op, model, model.dtype, shape, 0);
    }

    /** On a model's device. */
    static Tensor filled(String op, Tensor model, DType dtype, long[] shape, long value) {
        return Copies.fill(op, model.blank(op, dtype, shape), Literal.of(value));
    }

    static void seed(long seed) {
        // Scrambled, so that seed 1 is not seed 0 one tensor later.
        KEY.set(new SplittableRandom(seed).nextLong());
    }

    static Tensor randomFloats(String op, Distribution distribution, Tensor blank) {
        if (!blank.dtype.isFloatingPoint()) {
            throw new IllegalArgumentException(
                    op + ": needs a float dtype, not " + blank.dtype + "; randint makes integers");
        }
        return random(distribution, op, blank);
    }

    static Tensor randomIntegers(long low, long high, DType dtype, long[] shape) {
        if (low >= high) {
            throw new IllegalArgumentException("randint: low (" + low + ") must be less than high (" + high + ")");
        }
        if (low < dtype.lowest || high - 1 > dtype.highest) {
            throw new IllegalArgumentException("randint: " + low + " to " + (high - 1) + " does not fit " + dtype
                    + ", which holds " + dtype.lowest + " to " + dtype.highest);
        }
        return random(new Distribution.Integers(low, high), "randint", empty("randint", dtype, shape));
    }

    static Tensor range(long start, long end, long step) {
        if (step == 0 || (step > 0 ? end < start : end > start)) {
            throw neverEnds(start, end, step);
        }
        BigInteger count = new BigDecimal(end)
                .subtract(new BigDecimal(start))
                .divide(new BigDecimal(step), 0, RoundingMode.CEILING)
                .toBigInteger();
        Tensor result = empty(
                "arange",
                DType.INT64,
                count.min(BigInteger.valueOf(Long.MAX_VALUE)).longValue());
        return Kernels.map("arange", Formula.COPY, DType.INT64, result, Literal.counting(start, step));
    }

    static Tensor range(double start, double end, double step) {
        double count = Math.ceil((end - start) / step);
        if (!(count >= 0) || Double.isInfinite(count) || (end - start) / step < 0) {
            throw neverEnds(start, end, step);
        }
        return ramp("arange", empty("arange", DType.FLOAT32, (long) count), 0, step, start);
    }

    /** The INT64 numbers up to {@code count}, on a model's device. */
    static Tensor positions(String op, Tensor model, long count) {
        return Kernels.map(
                op,
                Formula.COPY,
                DType.INT64,
                model.blank(op, DType.INT64, new long[] {count}),
                Literal.counting(0, 1));
    }

    static Tensor evenlySpaced(double from, double to, long count) {
        Tensor result = empty("linspace", DType.FLOAT32, count);
        double step = count > 1 ? (to - from) / (double) (count - 1) : 0;
        // Each half counts from its own end, so that both ends are exact.
        long half = Math.ceilDiv(count, 2);
        ramp("linspace", result.narrow(0, 0, half), 0, step, from);
        ramp("linspace", result.narrow(0, half, count - half), half + 1 - count, step, to);
        return result;
    }

    static Tensor identity(long rows, long columns) {
        Tensor result = Copies.fill("eye", empty("eye", DType.FLOAT32, rows, columns), Literal.of(0));
        Copies.fill("eye", result.diagonal(), Literal.of(1));
        return result;
    }

    /** Distinct but for a chance too small to matter. */
    static Tensor randomKeys(String op, long count) {
        return random(new Distribution.Integers(0, Long.MAX_VALUE), op, empty(op, DType.INT64, count));
    }

    private static Tensor ramp(String op, Tensor target, long first, double step, double origin) {
        return Kernels.map(
                op, RAMP, DType.FLOAT64, target, Literal.counting(first, 1), Literal.of(step), Literal.of(origin));
    }

    private static IllegalArgumentException neverEnds(Number start, Number end, Number step) {
        return new IllegalArgumentException("arange: steps of " + step + " never get from " + start + " to " + end);
    }

    private static Tensor random(Distribution distribution, String op, Tensor result) {
        try (var _ = new Pins(op, result)) {
            result.backend()
                    .random(distribution, KEY.getAndIncrement(), result.dtype, result.address(), result.layout.count);
        }
        return result;
    }
}
