package dev.tensorrepl.tensor.convert;

import dev.tensorrepl.tensor.backend.HalfFloats;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** Writes the elements that a printed tensor shows as strings of one width, by NumPy's rules. */
final class ElementFormat {
    private static final int MAX_DECIMALS = 8;

    /** A number cut at its decimal point, which the points of a column line up on. */
    private record Digits(String whole, String fraction, int exponent) {}

    private ElementFormat() {}

    static List<String> format(ScalarType dtype, List<Number> elements) {
        List<String> texts = dtype.isFloatingPoint()
                ? floats(elements.stream()
                        .map(n -> dtype.isHalf() ? shortened(dtype, n.floatValue()) : n)
                        .toList())
                : elements.stream()
                        .map(n -> dtype == ScalarType.BOOL ? String.valueOf(n.longValue() != 0) : n.toString())
                        .toList();
        int width = widest(texts.stream());
        return texts.stream()
                .map(text -> " ".repeat(width - text.length()) + text)
                .toList();
    }

    /** The shortest decimal that a 16-bit float is the nearest to. A whole number keeps all its digits, as in NumPy. */
    private static Number shortened(ScalarType dtype, float value) {
        for (int digits = 1; Float.isFinite(value) && (value != Math.rint(value) || Math.abs(value) >= 1e8); digits++) {
            float candidate = new BigDecimal(value)
                    .round(new MathContext(digits, RoundingMode.HALF_EVEN))
                    .floatValue();
            if (HalfFloats.widen(dtype, HalfFloats.narrow(dtype, candidate)) == value) {
                return candidate;
            }
        }
        return value;
    }

    private static List<String> floats(List<Number> elements) {
        List<Number> finite =
                elements.stream().filter(n -> Double.isFinite(n.doubleValue())).toList();
        boolean scientific = needsExponents(finite);
        List<Digits> digits = finite.stream().map(n -> digits(n, scientific)).toList();
        int decimals = widest(digits.stream().map(Digits::fraction));
        int exponentWidth = Math.max(2, widest(digits.stream().map(d -> Integer.toString(Math.abs(d.exponent())))));
        Iterator<Digits> next = digits.iterator();
        List<String> texts = new ArrayList<>();
        for (Number element : elements) {
            double value = element.doubleValue();
            if (!Double.isFinite(value)) {
                texts.add(Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf");
                continue;
            }
            Digits d = next.next();
            String text = d.whole() + "." + d.fraction()
                    + (scientific ? "0" : " ").repeat(decimals - d.fraction().length());
            String power = Integer.toString(Math.abs(d.exponent()));
            texts.add(
                    scientific
                            ? text
                                    + (d.exponent() < 0 ? "e-" : "e+")
                                    + "0".repeat(exponentWidth - power.length())
                                    + power
                            : text);
        }
        return texts;
    }

    private static boolean needsExponents(List<Number> finite) {
        DoubleSummaryStatistics sizes = finite.stream()
                .mapToDouble(n -> Math.abs(Double.parseDouble(n.toString())))
                .filter(size -> size > 0)
                .summaryStatistics();
        return sizes.getCount() > 0
                && (sizes.getMax() >= 1e8 || sizes.getMin() < 1e-4 || sizes.getMax() / sizes.getMin() > 1e3);
    }

    /** The fewest digits that tell the number from its neighbours, cut off at {@link #MAX_DECIMALS}. */
    private static Digits digits(Number number, boolean scientific) {
        BigDecimal shortest = new BigDecimal(number.toString()).abs().stripTrailingZeros();
        BigDecimal exact = new BigDecimal(Math.abs(number.doubleValue()));
        BigDecimal value;
        int exponent = 0;
        if (scientific) {
            MathContext precision = new MathContext(MAX_DECIMALS + 1, RoundingMode.HALF_EVEN);
            value = shortest.precision() > precision.getPrecision() ? exact.round(precision) : shortest;
            exponent = value.precision() - value.scale() - 1;
            value = value.scaleByPowerOfTen(-exponent);
        } else {
            value = shortest.scale() > MAX_DECIMALS ? exact.setScale(MAX_DECIMALS, RoundingMode.HALF_EVEN) : shortest;
        }
        String[] parts = value.stripTrailingZeros().toPlainString().split("\\.");
        String sign = Math.copySign(1, number.doubleValue()) < 0 ? "-" : "";
        return new Digits(sign + parts[0], parts.length > 1 ? parts[1] : "", exponent);
    }

    private static int widest(Stream<String> texts) {
        return texts.mapToInt(String::length).max().orElse(0);
    }
}
