package dev.tensorrepl.tensor.cpu.loop;

import static dev.tensorrepl.tensor.backend.Expr.constant;
import static dev.tensorrepl.tensor.backend.Primitive.ABS;
import static dev.tensorrepl.tensor.backend.Primitive.BITS_AND;
import static dev.tensorrepl.tensor.backend.Primitive.BITS_OR;
import static dev.tensorrepl.tensor.backend.Primitive.FROM_EXPONENT;
import static dev.tensorrepl.tensor.backend.Primitive.TO_EXPONENT;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.x86.Isa;
import java.math.BigDecimal;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Spells exp, log, tanh, erf and rounding out as arithmetic. The JVM's own versions round differently before and after a loop is
 * compiled; these give the same bits in scalar and vector loops, on every machine that has fused multiply-add.
 *
 * @param mantissaBits without the implicit one
 * @param bias of the exponent
 */
public record Polynomials(int mantissaBits, int bias, int expTerms, int logTerms) {
    private static final Polynomials FLOAT = new Polynomials(Float.PRECISION - 1, Float.MAX_EXPONENT, 7, 4);
    static final Polynomials DOUBLE = new Polynomials(Double.PRECISION - 1, Double.MAX_EXPONENT, 13, 10);

    /** Without the instruction, Java would work it out with big decimals. */
    private static final boolean HAS_FMA = System.getProperty("os.arch").equals("aarch64") || Isa.has("fma");

    private static final BigDecimal LN2 = new BigDecimal("0.693147180559945309417232121458176568");

    /** Where tanh has reached 1 in either format. */
    private static final double TANH_SATURATES = 20;

    /** Returns the formula with the primitives that this class knows spelled out as arithmetic. */
    static Expr expand(Expr expr, ScalarType compute) {
        return compute.isFloatingPoint()
                ? expr.rewrite((compute == ScalarType.FLOAT64 ? DOUBLE : FLOAT)::spellOut)
                : expr.rewrite(node -> node instanceof Expr.Apply(var primitive, var arguments)
                                && (primitive == Primitive.FLOOR || primitive == Primitive.RINT)
                        ? arguments.getFirst()
                        : node);
    }

    private Expr spellOut(Expr node) {
        if (!(node instanceof Expr.Apply(var primitive, var arguments))) {
            return node;
        }
        Expr x = arguments.getFirst();
        return switch (primitive) {
            case EXP -> exp(x);
            case LOG -> log(x);
            case TANH -> tanh(x);
            case ERF -> ErrorFunction.of(x, equals(DOUBLE), this::exp);
            case RINT -> rint(x);
            case FLOOR -> {
                Expr nearest = rint(x);
                yield x.lessThan(nearest).select(nearest.plus(-1), nearest);
            }
            default -> node;
        };
    }

    Expr rint(Expr x) {
        Expr whole = constant(Math.scalb(1.0, mantissaBits));
        Expr magnitude = x.apply(ABS);
        return magnitude
                .lessThan(whole)
                .select(magnitude.plus(whole).minus(whole).withSignOf(x), x);
    }

    /** exp(x) = 2^n exp(r), where x = n ln 2 + r. */
    Expr exp(Expr input) {
        Expr lowest = constant(-(bias + mantissaBits + 2) * Math.log(2));
        Expr x = atMost(input.lessThan(lowest).select(lowest, input), (bias + 2) * Math.log(2));
        Expr n = round(x.times(constant(1 / Math.log(2))));
        // 2^n itself may not be a normal number, so it is applied in two halves.
        Expr half = round(n.times(constant(0.5)));
        return expMinusOneOfRest(x, n).plus(constant(1)).times(powerOfTwo(half)).times(powerOfTwo(n.minus(half)));
    }

    /** tanh(x) = t / (t + 2), where t = exp(2x) - 1. */
    private Expr tanh(Expr input) {
        Expr magnitude = atMost(input.apply(ABS), TANH_SATURATES);
        Expr x = magnitude.plus(magnitude);
        Expr n = round(x.times(constant(1 / Math.log(2))));
        Expr scale = powerOfTwo(n);
        Expr t = scale.times(expMinusOneOfRest(x, n)).plus(scale.minus(constant(1)));
        return t.over(t.plus(constant(2))).withSignOf(input);
    }

    /** log(x) = e ln 2 + 2 atanh(f / (2 + f)), where x = 2^e (1 + f) and 1 + f is within a factor of √2 of 1. */
    Expr log(Expr input) {
        return log(input, null);
    }

    /** Returns the logarithm plus a correction, which is too small to survive being added afterwards. */
    Expr log(Expr input, @Nullable Expr correction) {
        double unit = Math.scalb(1.0, mantissaBits);
        double smallestNormal = Math.scalb(1.0, 1 - bias);
        Expr.Condition subnormal = input.lessThan(constant(smallestNormal));
        Expr x = subnormal.select(input.times(constant(unit)), input);
        Expr mantissaMask = constant(smallestNormal - smallestNormal / unit);
        Expr mantissa = x.apply(BITS_AND, mantissaMask).apply(BITS_OR, constant(1));
        Expr exponent = x.apply(FROM_EXPONENT)
                .apply(BITS_OR, constant(unit))
                .minus(subnormal.select(constant(unit + bias + mantissaBits), constant(unit + bias)));
        Expr.Condition low = mantissa.lessThan(constant(Math.sqrt(2)));
        Expr e = low.select(exponent, exponent.plus(constant(1)));
        Expr f = low.select(mantissa, mantissa.times(constant(0.5))).minus(constant(1));

        Expr s = f.over(f.plus(constant(2)));
        Expr z = s.times(s);
        Expr tail = polynomial(z, logTerms, k -> 2.0 / (2 * k + 3)).times(z);
        Expr small = s.times(f.minus(tail)).minus(e.times(constant(ln2Low())));
        if (correction != null) {
            // With half of the square taken out, less is left to round.
            Expr half = f.squared().times(0.5);
            small = half.minus(multiplyAdd(s, half.plus(tail), multiplyAdd(e, constant(ln2Low()), correction)));
        }
        Expr finite = e.times(constant(ln2High())).plus(f.minus(small));

        Expr positive = input.lessThan(constant(Double.POSITIVE_INFINITY)).select(finite, input);
        Expr other = input.equalTo(constant(0)).select(constant(Double.NEGATIVE_INFINITY), constant(Double.NaN));
        return constant(0).lessThan(input).select(positive, other);
    }

    /** Computes exp(r) - 1 for r = x - n ln 2, by Taylor's series. */
    Expr expMinusOneOfRest(Expr x, Expr n) {
        Expr r = multiplyAdd(n, constant(-ln2Low()), multiplyAdd(n, constant(-ln2High()), x));
        return multiplyAdd(polynomial(r, expTerms - 1, k -> 1 / factorial(k + 2)), r.squared(), r);
    }

    /** Adding a number this large leaves no room for a fraction. */
    Expr round(Expr x) {
        Expr large = constant(Math.scalb(1.5, mantissaBits));
        return x.plus(large).minus(large);
    }

    Expr powerOfTwo(Expr n) {
        return n.plus(constant(Math.scalb(1.0, mantissaBits) + bias)).apply(TO_EXPONENT);
    }

    /** The leading bits of ln 2: few enough that multiplying by an exponent is exact. */
    double ln2High() {
        int bits = mantissaBits / 2 + 2;
        return Math.scalb(Math.floor(Math.scalb(LN2.doubleValue(), bits)), -bits);
    }

    double ln2Low() {
        return LN2.subtract(new BigDecimal(ln2High())).doubleValue();
    }

    static Expr atMost(Expr x, double bound) {
        Expr limit = constant(bound);
        return limit.lessThan(x).select(limit, x);
    }

    public static Expr polynomial(Expr x, int terms, IntToDoubleFunction coefficient) {
        Expr sum = constant(coefficient.applyAsDouble(terms - 1));
        for (int k = terms - 2; k >= 0; k--) {
            sum = multiplyAdd(sum, x, constant(coefficient.applyAsDouble(k)));
        }
        return sum;
    }

    static Expr multiplyAdd(Expr x, Expr y, Expr z) {
        return HAS_FMA
                ? new Expr.Apply(Primitive.FMA, List.of(x, y, z))
                : x.times(y).plus(z);
    }

    public static double factorial(int n) {
        return n <= 1 ? 1 : n * factorial(n - 1);
    }
}
