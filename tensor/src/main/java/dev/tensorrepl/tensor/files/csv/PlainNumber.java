package dev.tensorrepl.tensor.files.csv;

import java.math.BigDecimal;

/** Reads a number such as {@code -12.5e3} from bytes, to the same double as {@link Double#parseDouble} in a tenth of its time. */
final class PlainNumber {
    private static final int MOST_DIGITS = 18;
    private static final int LARGEST_EXACT = 22;
    private static final int LARGEST_EXPONENT = 250;

    /** Each power of ten as the nearest double and what that leaves, worked out when it is first needed. */
    private final double[] powers = new double[2 * (2 * LARGEST_EXPONENT + 1)];

    /** The number that was read last. It is NaN where only the JDK can tell the nearest double, as for a tie. */
    double value;

    /** Returns where the number ends, or -1 if none starts here. A byte that is no part of one must follow. */
    int read(byte[] bytes, int start) {
        int at = start + (bytes[start] == '-' || bytes[start] == '+' ? 1 : 0);
        int first = at;
        int point = -1;
        long digits = 0;
        int significant = 0;
        int exponent = 0;
        boolean cut = false;
        for (; ; at++) {
            int digit = bytes[at] - '0';
            if (digit >= 0 && digit <= 9) {
                if (significant < MOST_DIGITS) {
                    digits = 10 * digits + digit;
                    significant += digits == 0 ? 0 : 1;
                } else {
                    exponent++;
                    cut |= digit != 0;
                }
            } else if (bytes[at] == '.' && point < 0) {
                point = at;
            } else {
                break;
            }
        }
        if (at - first == (point < 0 ? 0 : 1)) {
            return -1;
        }
        exponent -= point < 0 ? 0 : at - point - 1;
        if (bytes[at] == 'e' || bytes[at] == 'E') {
            boolean negative = bytes[++at] == '-';
            at += negative || bytes[at] == '+' ? 1 : 0;
            int written = 0;
            for (first = at; bytes[at] >= '0' && bytes[at] <= '9'; at++) {
                written = Math.min(1 << 24, 10 * written + bytes[at] - '0');
            }
            if (at == first) {
                return -1;
            }
            exponent += negative ? -written : written;
        }
        double size = Math.abs(exponent) > LARGEST_EXPONENT ? Double.NaN : scaled(digits, exponent, cut);
        value = bytes[start] == '-' ? -size : size;
        return at;
    }

    /** Scales in twice the precision. The result is sure if both ends of the range that it may lie in round to one double. */
    private double scaled(long digits, int exponent, boolean cut) {
        if (digits < 1L << Double.PRECISION && exponent <= 0 && exponent >= -LARGEST_EXACT) {
            // Both are exact, so there is one rounding.
            return (double) digits / powers[indexOf(-exponent)];
        }
        int index = indexOf(exponent);
        double power = powers[index];
        double high = (double) digits;
        double most = high * power;
        double rest = lostIn(most, high, power) + (high * powers[index + 1] + (double) (digits - (long) high) * power);
        double doubt = most * 0x1p-100;
        double lower = most + (rest - doubt);
        return lower == most + (rest + doubt + (cut ? power : 0)) ? lower : Double.NaN;
    }

    private int indexOf(int exponent) {
        int index = 2 * (exponent + LARGEST_EXPONENT);
        if (powers[index] == 0) {
            workOut(exponent, index);
        }
        return index;
    }

    private void workOut(int exponent, int index) {
        BigDecimal exact = BigDecimal.ONE.scaleByPowerOfTen(exponent);
        powers[index] = exact.doubleValue();
        powers[index + 1] = exact.subtract(new BigDecimal(powers[index])).doubleValue();
    }

    /** What rounding took from a product, exactly, by Dekker's halves. Math.fma is very slow where it is no instruction. */
    private static double lostIn(double product, double a, double b) {
        double upperA = upperHalf(a);
        double upperB = upperHalf(b);
        return upperA * upperB - product + upperA * (b - upperB) + (a - upperA) * upperB + (a - upperA) * (b - upperB);
    }

    private static double upperHalf(double x) {
        double spread = x * (0x1p27 + 1);
        return spread - (spread - x);
    }
}
