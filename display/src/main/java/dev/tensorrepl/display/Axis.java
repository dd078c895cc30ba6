package dev.tensorrepl.display;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.stream.LongStream;

/** A range of numbers to plot along. */
public record Axis(double from, double to) {
    private static final int ABOUT_TICKS = 5;

    /** The range between two finite numbers, widened if they are too close to tell apart. */
    public static Axis covering(double low, double high) {
        double magnitude = Math.max(Math.abs(low), Math.abs(high));
        double margin = high - low > Math.max(magnitude * 1e-12, 1e-300) ? 0 : Math.max(0.5, magnitude / 20);
        return new Axis(Math.max(-Double.MAX_VALUE, low - margin), Math.min(Double.MAX_VALUE, high + margin));
    }

    /** 0 at the start and 1 at the end. Halving first keeps the widest ranges finite. */
    public double fraction(double value) {
        return (value / 2 - from / 2) / (to / 2 - from / 2);
    }

    public double at(double fraction) {
        return from * (1 - fraction) + to * fraction;
    }

    /** Round numbers within the range. */
    List<Double> ticks() {
        double step = step();
        return LongStream.rangeClosed((long) Math.ceil(from / step - 1e-9), (long) Math.floor(to / step + 1e-9))
                .mapToObj(i -> i * step)
                .toList();
    }

    /** With the digits that tell it from its neighbours, and all before the point if they fit. */
    public String label(double value) {
        int scale = 1 - (int) Math.floor(Math.log10(step()));
        if (Math.abs(value) < 1e9) {
            scale = Math.max(0, scale);
        }
        BigDecimal rounded = BigDecimal.valueOf(value)
                .setScale(scale, RoundingMode.HALF_EVEN)
                .stripTrailingZeros();
        String plain = rounded.toPlainString();
        return plain.length() <= 10 ? plain : rounded.toString();
    }

    private double step() {
        double rough = to / ABOUT_TICKS - from / ABOUT_TICKS;
        double power = Math.pow(10, Math.floor(Math.log10(rough)));
        return power * (rough / power < 1.5 ? 1 : rough / power < 3.5 ? 2 : rough / power < 7.5 ? 5 : 10);
    }
}
