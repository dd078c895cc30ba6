package dev.tensorrepl.tensor.cpu.loop;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.ONE;
import static dev.tensorrepl.tensor.backend.Expr.ZERO;
import static dev.tensorrepl.tensor.backend.Expr.constant;
import static dev.tensorrepl.tensor.cpu.loop.Polynomials.multiplyAdd;
import static dev.tensorrepl.tensor.cpu.loop.Polynomials.polynomial;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A function that Java loops take from {@link Math}, as arithmetic in FLOAT64 for vector loops. For FLOAT32 the plain formulas
 * are then within 0.501 ulp once rounded. For FLOAT64 they must carry their rounding errors along to stay within 1, which is
 * done for the commonest four.
 *
 * @param largest beyond this size, an argument is left to Java
 */
record Elementary(Expr value, double largest) {
    /** These are good to about 1e-11. */
    private static final Polynomials SHORT = new Polynomials(Double.PRECISION - 1, Double.MAX_EXPONENT, 9, 6);

    private static final Polynomials FULL = Polynomials.DOUBLE;

    /** The nearest double to what a double leaves of pi, and then the same for what that leaves. */
    private static final double PI_2 = 0x1.1a62633145c07p-53;

    private static final double PI_3 = -0x1.f1976b7ed8fbcp-109;

    private static final double LARGEST_ANGLE = 0x1p30;

    /** Below this, two terms of a function's series are enough, and its logarithm would cancel. */
    private static final double TINY = 0x1p-14;

    private static final Expr SIZE = X.apply(Primitive.ABS);

    private Elementary(Expr value) {
        this(value, Double.POSITIVE_INFINITY);
    }

    static Optional<Elementary> of(Primitive primitive, ScalarType type) {
        return Optional.ofNullable(
                type == ScalarType.FLOAT32
                        ? forFloats(primitive)
                        : type == ScalarType.FLOAT64 ? forDoubles(primitive) : null);
    }

    private static @Nullable Elementary forFloats(Primitive primitive) {
        return switch (primitive) {
            case SIN -> new Elementary(keepingZero(wave(0)), LARGEST_ANGLE);
            case COS -> new Elementary(wave(0.5), LARGEST_ANGLE);
            case TAN -> new Elementary(keepingZero(wave(0).over(wave(0.5))), LARGEST_ANGLE);
            case ASIN -> new Elementary(angle(SIZE, otherLeg()).withSignOf(X));
            case ACOS -> new Elementary(mirrored(angle(otherLeg(), SIZE), X));
            case ATAN ->
                new Elementary(
                        angle(Polynomials.atMost(SIZE, Float.MAX_VALUE), ONE).withSignOf(X));
            case ATAN2 ->
                new Elementary(mirrored(angle(SIZE, Y.apply(Primitive.ABS)), Y).withSignOf(X), Float.MAX_VALUE);
            case EXPM1 ->
                new Elementary(keepingZero(expm1(X.lessThan(constant(-40)).select(constant(-40), X))));
            case SINH -> {
                Expr t = expm1(SIZE);
                yield new Elementary(t.plus(t.over(t.plus(1))).times(0.5).withSignOf(X));
            }
            case COSH -> {
                Expr power = expm1(SIZE).plus(1);
                yield new Elementary(power.plus(ONE.over(power)).times(0.5));
            }
            case LOG1P -> new Elementary(SIZE.lessThan(constant(TINY * TINY)).select(X, SHORT.log(X.plus(1))));
            case LOG2 -> new Elementary(SHORT.log(X).times(1 / Math.log(2)));
            case LOG10 -> new Elementary(SHORT.log(X).times(1 / Math.log(10)));
            case ASINH ->
                new Elementary(
                        odd(-1 / 6.0, SHORT.log(SIZE.plus(X.squared().plus(1).apply(Primitive.SQRT)))));
            case ACOSH ->
                new Elementary(X.lessThan(ONE)
                        .select(
                                constant(Double.NaN),
                                SHORT.log(X.plus(X.squared().plus(-1).apply(Primitive.SQRT)))));
            case ATANH ->
                new Elementary(odd(
                        1 / 3.0, SHORT.log(SIZE.plus(1).over(ONE.minus(SIZE))).times(0.5)));
            case HYPOT -> new Elementary(X.squared().plus(Y.squared()).apply(Primitive.SQRT), Float.MAX_VALUE);
            case POW -> new Elementary(power(), Float.MAX_VALUE);
            default -> null;
        };
    }

    private static @Nullable Elementary forDoubles(Primitive primitive) {
        return switch (primitive) {
            case SIN -> new Elementary(keepingZero(exactWave(0)), LARGEST_ANGLE);
            case COS -> new Elementary(exactWave(1), LARGEST_ANGLE);
            case EXPM1 -> new Elementary(keepingZero(exactExpm1()), 700);
            case LOG1P -> {
                Expr sum = X.plus(1);
                yield new Elementary(SIZE.lessThan(constant(0x1p-54))
                        .select(X, FULL.log(sum, lostIn(sum, X, ONE).over(sum))));
            }
            default -> null;
        };
    }

    /** Returns the sine after a shift by this many half turns. */
    private static Expr wave(double shift) {
        Expr turns = SHORT.round(multiplyAdd(X, constant(1 / Math.PI), constant(shift)));
        Expr n = turns.plus(-shift);
        Expr r = multiplyAdd(n, constant(-PI_2), multiplyAdd(n, constant(-Math.PI), X));
        return negatedIfOdd(
                polynomial(r.squared(), 8, k -> alternating(k, 2 * k + 1)).times(r), turns);
    }

    /** The sine after a shift by so many quarter turns. The rest of the angle is {@code r + low}. */
    private static Expr exactWave(int shift) {
        Expr n = FULL.round(X.times(2 / Math.PI));
        Expr exact = multiplyAdd(n, constant(-Math.PI / 2), X);
        Expr second = n.times(-PI_2 / 2);
        Expr r = exact.plus(second);
        Expr low = multiplyAdd(
                n,
                constant(-PI_3 / 2),
                lostIn(r, exact, second).plus(multiplyAdd(n, constant(-PI_2 / 2), second.negated())));
        Expr z = r.squared();
        Expr half = z.times(0.5);
        Expr most = ONE.minus(half);
        Expr sine =
                r.plus(multiplyAdd(polynomial(z, 8, k -> alternating(k + 1, 2 * k + 3)), z.times(r), low.times(most)));
        Expr cosine = most.plus(ONE.minus(most)
                .minus(half)
                .plus(multiplyAdd(
                        polynomial(z, 8, k -> alternating(k, 2 * k + 4)),
                        z.squared(),
                        r.times(low).negated())));
        Expr halves = n.plus(shift).times(0.5);
        Expr whole = FULL.round(halves.plus(-0.25));
        return negatedIfOdd(halves.equalTo(whole).select(sine, cosine), whole);
    }

    /** The argument must be above -700. */
    private static Expr expm1(Expr given) {
        Expr x = Polynomials.atMost(given, 100);
        Expr n = SHORT.round(x.times(1 / Math.log(2)));
        Expr scale = SHORT.powerOfTwo(n);
        return multiplyAdd(scale, SHORT.expMinusOneOfRest(x, n), scale.plus(-1));
    }

    private static Expr exactExpm1() {
        Expr n = FULL.round(X.times(1 / Math.log(2)));
        Expr exact = multiplyAdd(n, constant(-FULL.ln2High()), X);
        Expr r = multiplyAdd(n, constant(-FULL.ln2Low()), exact);
        Expr low = multiplyAdd(n, constant(-FULL.ln2Low()), exact.minus(r));
        Expr half = r.times(0.5);
        Expr square = r.times(half);
        Expr two = r.plus(square);
        Expr lost = lostIn(two, r, square).plus(multiplyAdd(r, half, square.negated()));
        Expr rest = multiplyAdd(
                polynomial(r, 12, k -> 2 / Polynomials.factorial(k + 3)),
                square.times(r),
                multiplyAdd(low, two, low.plus(lost)));
        Expr scale = FULL.powerOfTwo(n);
        Expr first = scale.plus(-1);
        Expr second = scale.times(two);
        Expr most = first.plus(second);
        return most.plus(multiplyAdd(
                scale, rest, lostIn(most, first, second).plus(scale.minus(first).plus(-1))));
    }

    /** Returns the angle of a point in the first quadrant. A turn by an eighth or a quarter leaves a small slope for the series. */
    private static Expr angle(Expr y, Expr x) {
        double tangent = Math.sqrt(2) - 1;
        Expr.Condition flat = y.atMost(x.times(tangent));
        Expr.Condition steep = x.lessThan(y.times(tangent));
        Expr rise = flat.select(y, steep.select(x.negated(), y.minus(x)));
        Expr run = flat.select(x, steep.select(y, y.plus(x)));
        Expr slope = run.equalTo(ZERO).select(ZERO, rise.over(run));
        return multiplyAdd(
                        polynomial(slope.squared(), 12, k -> (k % 2 == 0 ? 1.0 : -1.0) / (2 * k + 1)),
                        slope,
                        flat.select(ZERO, steep.select(constant(Math.PI / 2), constant(Math.PI / 4))))
                .apply(Primitive.ABS);
    }

    private static Expr mirrored(Expr angle, Expr x) {
        return ONE.withSignOf(x)
                .lessThan(ZERO)
                .select(constant(Math.PI).minus(angle), angle)
                .apply(Primitive.ABS);
    }

    private static Expr otherLeg() {
        return ONE.minus(X.squared()).apply(Primitive.SQRT);
    }

    private static Expr power() {
        Expr size = SHORT.exp(Y.times(FULL.log(SIZE)));
        Expr half = Y.times(0.5);
        Expr whole = FULL.rint(half).equalTo(half).select(size, size.withSignOf(X));
        Expr signed = FULL.rint(Y).equalTo(Y).select(whole, X.lessThan(ZERO).select(constant(Double.NaN), size));
        return Y.equalTo(ZERO).select(ONE, X.equalTo(ONE).select(ONE, signed));
    }

    /** A function that starts as {@code x + cubic x^3}, given its value for the argument's size. */
    private static Expr odd(double cubic, Expr value) {
        return SIZE.lessThan(constant(TINY))
                .select(multiplyAdd(X.squared().times(cubic), SIZE, SIZE), value)
                .withSignOf(X);
    }

    /** What rounding took from a sum, exactly. */
    private static Expr lostIn(Expr sum, Expr a, Expr b) {
        Expr ofB = sum.minus(a);
        return a.minus(sum.minus(ofB)).plus(b.minus(ofB));
    }

    private static Expr negatedIfOdd(Expr value, Expr whole) {
        Expr half = whole.times(0.5);
        return FULL.round(half).equalTo(half).select(value, value.negated());
    }

    private static Expr keepingZero(Expr value) {
        return X.equalTo(ZERO).select(X, value);
    }

    private static double alternating(int k, int power) {
        return (k % 2 == 0 ? 1 : -1) / Polynomials.factorial(power);
    }
}
