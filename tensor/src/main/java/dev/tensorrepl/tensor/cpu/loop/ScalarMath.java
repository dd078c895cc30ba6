package dev.tensorrepl.tensor.cpu.loop;

/**
 * The primitives that have no bytecode, and no method in {@link Math} that means the same. Generated loops call these
 * by name, with narrower types widened where there is no method for them.
 */
final class ScalarMath {
    private static final double LN2 = Math.log(2);

    /** Beyond this, 1 is lost beside a number's square. */
    private static final double LARGE = 0x1p28;

    private ScalarMath() {}

    static double pow(double x, double y) {
        // C, and so every other tensor library, says 1 where Java says NaN.
        return x == 1 || (x == -1 && Double.isInfinite(y)) ? 1 : Math.pow(x, y);
    }

    static long pow(long x, long y) {
        if (y < 0) {
            return x == 1 || x == -1 ? ((y & 1) == 0 ? 1 : x) : 0;
        }
        long result = 1;
        for (long square = x, rest = y; rest != 0; square *= square, rest >>= 1) {
            result *= (rest & 1) == 0 ? 1 : square;
        }
        return result;
    }

    // Division by 0 was refused before the loop, but another thread may have written one since.
    static long floorDiv(long x, long y) {
        return y == 0 ? 0 : Math.floorDiv(x, y);
    }

    static long floorMod(long x, long y) {
        return y == 0 ? 0 : Math.floorMod(x, y);
    }

    static long fmod(long x, long y) {
        return y == 0 ? 0 : x % y;
    }

    /** Works from the exact remainder, since {@code x / y} may round up to a whole number. */
    static double floorDiv(double x, double y) {
        if (y == 0) {
            return x / y;
        }
        double rest = x % y;
        double quotient = Math.rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
        return quotient == 0 ? Math.copySign(0, x / y) : quotient;
    }

    static double floorMod(double x, double y) {
        double rest = x % y;
        return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    }

    static double fmod(double x, double y) {
        return x % y;
    }

    static long shiftLeft(long x, long count) {
        return count < 0 || count >= Long.SIZE ? 0 : x << count;
    }

    static long shiftRight(long x, long count) {
        return x >> (count < 0 || count >= Long.SIZE ? Long.SIZE - 1 : count);
    }

    static double log2(double x) {
        // This is exact for powers of two, and has no cancellation near 1.
        int exponent = Math.getExponent(x * Math.sqrt(2));
        return exponent + Math.log(Math.scalb(x, -exponent)) / LN2;
    }

    static double asinh(double x) {
        double size = Math.abs(x);
        return Math.copySign(
                size > LARGE ? Math.log(size) + LN2 : Math.log1p(size + x * x / (1 + Math.sqrt(1 + x * x))), x);
    }

    static double acosh(double x) {
        double excess = x - 1;
        return x < 1 ? Double.NaN : x > LARGE ? Math.log(x) + LN2 : Math.log1p(excess + Math.sqrt(excess * (x + 1)));
    }

    static double atanh(double x) {
        double size = Math.abs(x);
        return size > 1 ? Double.NaN : Math.copySign(Math.log1p(2 * size / (1 - size)) / 2, x);
    }

    static float nextAfter(float x, float y) {
        return Math.nextAfter(x, y);
    }

    static long bitsAnd(long x, long y) {
        return x & y;
    }

    static float bitsAnd(float x, float y) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) & Float.floatToRawIntBits(y));
    }

    static double bitsAnd(double x, double y) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) & Double.doubleToRawLongBits(y));
    }

    static long bitsOr(long x, long y) {
        return x | y;
    }

    static float bitsOr(float x, float y) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) | Float.floatToRawIntBits(y));
    }

    static double bitsOr(double x, double y) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) | Double.doubleToRawLongBits(y));
    }

    static long bitsXor(long x, long y) {
        return x ^ y;
    }

    static float bitsXor(float x, float y) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) ^ Float.floatToRawIntBits(y));
    }

    static double bitsXor(double x, double y) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) ^ Double.doubleToRawLongBits(y));
    }

    static float toExponent(float x) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) << (Float.PRECISION - 1));
    }

    static double toExponent(double x) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) << (Double.PRECISION - 1));
    }

    static float fromExponent(float x) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) >>> (Float.PRECISION - 1));
    }

    static double fromExponent(double x) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) >>> (Double.PRECISION - 1));
    }
}
