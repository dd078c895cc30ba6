package dev.tensorrepl.display;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A range of numbers to plot along. */
public record Axis(double from, double to, Scale scale) {
    private static final int USUAL_TICKS = 5;
    private static final int MAX_PLAIN_LABEL = 9;

    public enum Scale {
        LINEAR,
        /** Linear, for counts and indices, which have no ticks between whole numbers. */
        WHOLE,
        LOG
    }

    /** A round number, and how far along the axis it is. */
    record Tick(double fraction, String label) {}

    /** The range between two numbers that the scale can show, widened if they are too close to tell apart. */
    public static Axis covering(double low, double high, Scale scale) {
        double magnitude = Math.max(Math.abs(low), Math.abs(high));
        if (high - low > Math.max(magnitude * 1e-12, 1e-300)) {
            return new Axis(low, high, scale);
        }
        double margin = Math.max(0.5, magnitude / 20);
        return scale == Scale.LOG
                ? new Axis(Math.max(Double.MIN_VALUE, low / 2), Math.min(Double.MAX_VALUE, high * 2), scale)
                : new Axis(Math.max(-Double.MAX_VALUE, low - margin), Math.min(Double.MAX_VALUE, high + margin), scale);
    }

    /** Widened so that it starts and ends at a tick, unless it is logarithmic. */
    public Axis rounded() {
        double step = step(USUAL_TICKS).doubleValue();
        double low = Math.floor(from / step) * step;
        double high = Math.ceil(to / step) * step;
        if (scale == Scale.LOG || !Double.isFinite(low) || !Double.isFinite(high)) {
            return this;
        }
        Axis wider = new Axis(low, high, scale);
        return wider.step(USUAL_TICKS).doubleValue() > step ? wider.rounded() : wider;
    }

    /** 0 at the start and 1 at the end. Halving first keeps the widest ranges finite. */
    public double fraction(double value) {
        return scale == Scale.LOG
                ? (Math.log(value) - Math.log(from)) / (Math.log(to) - Math.log(from))
                : (value / 2 - from / 2) / (to / 2 - from / 2);
    }

    List<Tick> ticks() {
        return ticks(USUAL_TICKS);
    }

    /** As many as usual, or fewer if their labels would touch in so many characters. */
    List<Tick> ticksWithin(int characters) {
        for (int about = USUAL_TICKS; ; about--) {
            List<Tick> ticks = ticks(about);
            if (about == 1
                    || IntStream.range(1, ticks.size())
                            .allMatch(i -> (ticks.get(i).fraction()
                                                    - ticks.get(i - 1).fraction())
                                            * characters
                                    >= Math.max(
                                                    ticks.get(i).label().length(),
                                                    ticks.get(i - 1).label().length())
                                            + 2)) {
                return ticks;
            }
        }
    }

    /** A number that need not be round, with the digits that tell it from the rest of the range. */
    String label(double value) {
        double steps = Math.abs(value) / step(USUAL_TICKS).doubleValue();
        return label(BigDecimal.valueOf(value).round(new MathContext((int) Math.clamp(Math.log10(steps) + 3, 3, 17))));
    }

    private List<Tick> ticks(int about) {
        List<Tick> ticks = scale == Scale.LOG ? within(powersOfTen(about)) : List.of();
        if (ticks.size() >= 2) {
            return ticks;
        }
        BigDecimal step = step(about);
        return within(LongStream.rangeClosed(
                        (long) Math.floor(from / step.doubleValue()), (long) Math.ceil(to / step.doubleValue()))
                .mapToObj(i -> step.multiply(BigDecimal.valueOf(i)))
                .toList());
    }

    /** With their doubles and fivefolds, if there are few. */
    private List<BigDecimal> powersOfTen(int about) {
        double decades = Math.log10(to) - Math.log10(from);
        int stride = (int) Math.ceil(decades / (about + 1));
        List<Integer> multiples = decades * 2 < about ? List.of(1, 2, 5) : List.of(1);
        return IntStream.rangeClosed((int) Math.floor(Math.log10(from)), (int) Math.ceil(Math.log10(to)))
                .filter(power -> power % stride == 0)
                .boxed()
                .flatMap(power -> multiples.stream().map(multiple -> BigDecimal.valueOf(multiple, -power)))
                .toList();
    }

    private List<Tick> within(List<BigDecimal> values) {
        // A rounded end may miss its tick by a rounding error, but an index past the last is no index.
        double slack = scale == Scale.WHOLE ? 1e-12 : 1e-3;
        return values.stream()
                .map(value -> new Tick(fraction(value.doubleValue()), label(value)))
                .filter(tick -> tick.fraction() > -slack && tick.fraction() < 1 + slack)
                .toList();
    }

    private static String label(BigDecimal value) {
        BigDecimal bare = value.stripTrailingZeros();
        String plain = bare.toPlainString();
        int exponent = bare.precision() - bare.scale() - 1;
        String scientific = bare.movePointLeft(exponent).stripTrailingZeros().toPlainString() + "e" + exponent;
        return plain.length() <= Math.max(MAX_PLAIN_LABEL, scientific.length()) ? plain : scientific;
    }

    private BigDecimal step(int about) {
        double rough = (to / 2 - from / 2) / Math.max(2, about) * 2;
        int power = (int) Math.floor(Math.log10(rough));
        double leading = rough / Math.pow(10, power);
        BigDecimal step = BigDecimal.valueOf(leading < 1.5 ? 1 : leading < 3.5 ? 2 : leading < 7.5 ? 5 : 10, -power);
        return scale == Scale.WHOLE ? step.max(BigDecimal.ONE) : step;
    }
}
