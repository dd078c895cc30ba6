package dev.tensorrepl.tensor.cpu;

/** The primitives that have no bytecode and no method in {@link Math}. Generated loops call these by name. */
final class ScalarMath {
    private ScalarMath() {}

    static float sqrt(float x) {
        return (float) Math.sqrt(x);
    }

    static double sqrt(double x) {
        return Math.sqrt(x);
    }

    static double pow(double x, double y) {
        // C, and so every other tensor library, says 1 where Java says NaN.
        return x == 1 || (x == -1 && Double.isInfinite(y)) ? 1 : Math.pow(x, y);
    }

    static float pow(float x, float y) {
        return (float) pow((double) x, (double) y);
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

    static int pow(int x, int y) {
        return (int) pow((long) x, (long) y);
    }

    static float and(float x, float y) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) & Float.floatToRawIntBits(y));
    }

    static double and(double x, double y) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) & Double.doubleToRawLongBits(y));
    }

    static float or(float x, float y) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(x) | Float.floatToRawIntBits(y));
    }

    static double or(double x, double y) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(x) | Double.doubleToRawLongBits(y));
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
