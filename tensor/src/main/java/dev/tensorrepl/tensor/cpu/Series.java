package dev.tensorrepl.tensor.cpu;

import static dev.tensorrepl.tensor.backend.Expr.of;
import static dev.tensorrepl.tensor.backend.Primitive.ABS;
import static dev.tensorrepl.tensor.backend.Primitive.BITS_AND;
import static dev.tensorrepl.tensor.backend.Primitive.BITS_OR;
import static dev.tensorrepl.tensor.backend.Primitive.FROM_EXPONENT;
import static dev.tensorrepl.tensor.backend.Primitive.TO_EXPONENT;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Expr;
import java.math.BigDecimal;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.IntToDoubleFunction;

/**
 * Spells exp, log and tanh out as arithmetic. The JVM's own versions round differently before and after a loop is
 * compiled; these give the same bits in scalar and vector loops, on every machine.
 *
 * @param mantissaBits without the implicit one
 * @param bias of the exponent
 */
record Series(int mantissaBits, int bias, int expTerms, int logTerms) {
    private static final Series FLOAT = new Series(Float.PRECISION - 1, Float.MAX_EXPONENT, 7, 4);
    private static final Series DOUBLE = new Series(Double.PRECISION - 1, Double.MAX_EXPONENT, 13, 10);
    private static final BigDecimal LN2 = new BigDecimal("0.693147180559945309417232121458176568");

    /** Where tanh has reached 1 in either format. */
    private static final double TANH_SATURATES = 20;

    /** The same formula without EXP, LOG and TANH. */
    static Expr expand(Expr expr, DType compute) {
        return (compute == DType.FLOAT64 ? DOUBLE : FLOAT).expand(expr, new IdentityHashMap<>());
    }

    private Expr expand(Expr expr, IdentityHashMap<Expr, Expr> done) {
        Expr result = done.get(expr);
        if (result != null) {
            return result;
        }
        result = switch (expr) {
            case Expr.Input _, Expr.Constant _ -> expr;
            case Expr.Select(Expr.Condition(var comparison, var left, var right), var ifTrue, var ifFalse) ->
                new Expr.Condition(comparison, expand(left, done), expand(right, done))
                        .select(expand(ifTrue, done), expand(ifFalse, done));
            case Expr.Apply(var primitive, var arguments) -> {
                List<Expr> expanded =
                        arguments.stream().map(a -> expand(a, done)).toList();
                yield switch (primitive) {
                    case EXP -> exp(expanded.getFirst());
                    case LOG -> log(expanded.getFirst());
                    case TANH -> tanh(expanded.getFirst());
                    default -> new Expr.Apply(primitive, expanded);
                };
            }
        };
        done.put(expr, result);
        return result;
    }

    /** exp(x) = 2^n exp(r), where x = n ln 2 + r. */
    private Expr exp(Expr input) {
        Expr lowest = of(-(bias + mantissaBits + 2) * Math.log(2));
        Expr x = atMost(input.lessThan(lowest).select(lowest, input), (bias + 2) * Math.log(2));
        Expr n = round(x.times(of(1 / Math.log(2))));
        // 2^n itself may not be a normal number, so it is applied in two halves.
        Expr half = round(n.times(of(0.5)));
        return expMinusOneOfRest(x, n).plus(of(1)).times(powerOfTwo(half)).times(powerOfTwo(n.minus(half)));
    }

    /** tanh(x) = t / (t + 2), where t = exp(2x) - 1. */
    private Expr tanh(Expr input) {
        Expr magnitude = atMost(input.apply(ABS), TANH_SATURATES);
        Expr x = magnitude.plus(magnitude);
        Expr n = round(x.times(of(1 / Math.log(2))));
        Expr scale = powerOfTwo(n);
        Expr t = scale.times(expMinusOneOfRest(x, n)).plus(scale.minus(of(1)));
        return t.over(t.plus(of(2))).apply(BITS_OR, input.apply(BITS_AND, of(-0.0)));
    }

    /** log(x) = e ln 2 + 2 atanh(f / (2 + f)), where x = 2^e (1 + f) and 1 + f is within a factor of √2 of 1. */
    private Expr log(Expr input) {
        double unit = Math.scalb(1.0, mantissaBits);
        double smallestNormal = Math.scalb(1.0, 1 - bias);
        Expr.Condition subnormal = input.lessThan(of(smallestNormal));
        Expr x = subnormal.select(input.times(of(unit)), input);
        Expr mantissaMask = of(smallestNormal - smallestNormal / unit);
        Expr mantissa = x.apply(BITS_AND, mantissaMask).apply(BITS_OR, of(1));
        Expr exponent = x.apply(FROM_EXPONENT)
                .apply(BITS_OR, of(unit))
                .minus(subnormal.select(of(unit + bias + mantissaBits), of(unit + bias)));
        Expr.Condition low = mantissa.lessThan(of(Math.sqrt(2)));
        Expr e = low.select(exponent, exponent.plus(of(1)));
        Expr f = low.select(mantissa, mantissa.times(of(0.5))).minus(of(1));

        Expr s = f.over(f.plus(of(2)));
        Expr z = s.times(s);
        Expr tail = polynomial(z, logTerms, k -> 2.0 / (2 * k + 3)).times(z);
        Expr small = s.times(f.minus(tail)).minus(e.times(of(ln2Low())));
        Expr finite = e.times(of(ln2High())).plus(f.minus(small));

        Expr positive = input.lessThan(of(Double.POSITIVE_INFINITY)).select(finite, input);
        Expr other = input.equalTo(of(0)).select(of(Double.NEGATIVE_INFINITY), of(Double.NaN));
        return of(0).lessThan(input).select(positive, other);
    }

    /** exp(r) - 1 for r = x - n ln 2, by Taylor's series. */
    private Expr expMinusOneOfRest(Expr x, Expr n) {
        Expr r = x.minus(n.times(of(ln2High()))).minus(n.times(of(ln2Low())));
        return polynomial(r, expTerms - 1, k -> 1 / factorial(k + 2))
                .times(r.times(r))
                .plus(r);
    }

    /** Adding a number this large leaves no room for a fraction. */
    private Expr round(Expr x) {
        Expr large = of(Math.scalb(1.5, mantissaBits));
        return x.plus(large).minus(large);
    }

    private Expr powerOfTwo(Expr n) {
        return n.plus(of(Math.scalb(1.0, mantissaBits) + bias)).apply(TO_EXPONENT);
    }

    /** The leading bits of ln 2: few enough that multiplying by an exponent is exact. */
    private double ln2High() {
        int bits = mantissaBits / 2 + 2;
        return Math.scalb(Math.floor(Math.scalb(LN2.doubleValue(), bits)), -bits);
    }

    private double ln2Low() {
        return LN2.subtract(new BigDecimal(ln2High())).doubleValue();
    }

    private static Expr atMost(Expr x, double bound) {
        Expr limit = of(bound);
        return limit.lessThan(x).select(limit, x);
    }

    private static Expr polynomial(Expr x, int terms, IntToDoubleFunction coefficient) {
        Expr sum = of(coefficient.applyAsDouble(terms - 1));
        for (int k = terms - 2; k >= 0; k--) {
            sum = sum.times(x).plus(of(coefficient.applyAsDouble(k)));
        }
        return sum;
    }

    private static double factorial(int n) {
        return n <= 1 ? 1 : n * factorial(n - 1);
    }
}
