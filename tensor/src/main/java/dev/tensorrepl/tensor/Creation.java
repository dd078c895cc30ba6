package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.Backends;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** New tensors on the default device. */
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

    static void seed(long seed) {
        // Scrambled, so that seed 1 is not seed 0 one tensor later.
        KEY.set(new SplittableRandom(seed).nextLong());
    }

    static Tensor randomFloats(String op, Distribution distribution, DType dtype, long[] shape) {
        if (!dtype.isFloatingPoint()) {
            throw new IllegalArgumentException(
                    op + ": needs FLOAT32 or FLOAT64, not " + dtype + "; randint makes integers");
        }
        return random(op, distribution, dtype, shape);
    }

    static Tensor randomIntegers(long low, long high, DType dtype, long[] shape) {
        if (low >= high) {
            throw new IllegalArgumentException("randint: low (" + low + ") must be less than high (" + high + ")");
        }
        if (low < dtype.lowest || high - 1 > dtype.highest) {
            throw new IllegalArgumentException("randint: " + low + " to " + (high - 1) + " does not fit " + dtype
                    + ", which holds " + dtype.lowest + " to " + dtype.highest);
        }
        return random("randint", new Distribution.Integers(low, high), dtype, shape);
    }

    static Tensor range(long start, long end, long step) {
        if (step == 0 || (step > 0 ? end < start : end > start)) {
            throw new IllegalArgumentException("arange: steps of " + step + " never get from " + start + " to " + end);
        }
        BigInteger count = new BigDecimal(end)
                .subtract(new BigDecimal(start))
                .divide(new BigDecimal(step), 0, RoundingMode.CEILING)
                .toBigInteger();
        Tensor result = empty(
                "arange",
                DType.INT64,
                count.min(BigInteger.valueOf(Long.MAX_VALUE)).longValue());
        try (var _ = new Pins("arange", result)) {
            result.compute(Formula.COPY, DType.INT64, Operand.counting(start, step));
        }
        return result;
    }

    static Tensor evenlySpaced(double from, double to, long count) {
        Tensor result = empty("linspace", DType.FLOAT32, count);
        Operand step = Operand.of(count > 1 ? (to - from) / (double) (count - 1) : 0);
        // Each half counts from its own end, so that both ends are exact.
        long half = Math.ceilDiv(count, 2);
        try (var _ = new Pins("linspace", result)) {
            result.view(result.layout.narrow(0, 0, half))
                    .compute(RAMP, DType.FLOAT64, Operand.counting(0, 1), step, Operand.of(from));
            result.view(result.layout.narrow(0, half, count - half))
                    .compute(RAMP, DType.FLOAT64, Operand.counting(half + 1 - count, 1), step, Operand.of(to));
        }
        return result;
    }

    static Tensor identity(long n) {
        Tensor result = Copies.fill("eye", empty("eye", DType.FLOAT32, n, n), 0);
        Copies.fill("eye", result.view(new Layout(new long[] {n}, new long[] {n + 1}, 0)), 1);
        return result;
    }

    private static Tensor random(String op, Distribution distribution, DType dtype, long[] shape) {
        Tensor result = empty(op, dtype, shape);
        try (var _ = new Pins(op, result)) {
            result.backend().random(distribution, KEY.getAndIncrement(), dtype, result.address(), result.layout.count);
        }
        return result;
    }
}
