package dev.tensorrepl.display;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A range of numbers to plot along. */
public record Axis(double from, double to, Scale scale) {
    private static final int USUAL_TICKS = 5;
    private static final int MAX_PLAIN_LABEL = 9;

    /** The narrowest range, in steps from one double to the next. */
    private static final int MIN_ULPS = 64;

    public enum Scale {
        LINEAR,
        /** Linear, for counts and indices, which have no ticks between whole numbers. */
        WHOLE,
        LOG
    }

    /** A round number, and how far along the axis it is. */
    record Tick(double fraction, String label) {}

    /** The range between two numbers that the scale can show, widened if that leaves no room for ticks. */
    public static Axis covering(double low, double high, Scale scale) {
        double magnitude = Math.max(Math.abs(low), Math.abs(high));
        double least = MIN_ULPS * Math.ulp(magnitude);
        if (high - low > least) {
            return new Axis(low, high, scale);
        }
        double usual = magnitude == 0 || scale == Scale.WHOLE ? Math.max(0.5, magnitude / 20) : magnitude / 20;
        double margin = Math.max(least / 2, low == high ? usual : 0);
        double lowest = scale == Scale.LOG ? Double.MIN_VALUE : -Double.MAX_VALUE;
        return new Axis(Math.max(lowest, low - margin), Math.min(Double.MAX_VALUE, high + margin), scale);
    }

    /** Widened so that it starts and ends at a tick, unless it is logarithmic. */
    public Axis rounded() {
        BigDecimal step = step(USUAL_TICKS);
        double low = step.multiply(steps(from, step, RoundingMode.FLOOR)).doubleValue();
        double high = step.multiply(steps(to, step, RoundingMode.CEILING)).doubleValue();
        if (scale == Scale.LOG || !Double.isFinite(low) || !Double.isFinite(high)) {
            return this;
        }
        Axis wider = new Axis(low, high, scale);
        return wider.step(USUAL_TICKS).compareTo(step) > 0 ? wider.rounded() : wider;
    }

    /** 0 at the start and 1 at the end. Halving first keeps the widest ranges finite. */
    public double fraction(double value) {
        if (scale == Scale.LOG) {
            return logFromStart(value) / logFromStart(to);
        }
        return Double.isFinite(to - from) ? (value - from) / (to - from) : (value / 2 - from / 2) / (to / 2 - from / 2);
    }

    /** The logarithms of close numbers have too few digits to be subtracted. */
    private double logFromStart(double value) {
        return to < 2 * from ? Math.log1p((value - from) / from) : Math.log(value) - Math.log(from);
    }

    /** In decimal, since a narrow range far from 0 leaves a double no digits to spare. */
    private static BigDecimal steps(double value, BigDecimal step, RoundingMode rounding) {
        return BigDecimal.valueOf(value).divide(step, 0, rounding);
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
                        steps(from, step, RoundingMode.FLOOR).longValue(),
                        steps(to, step, RoundingMode.CEILING).longValue())
                .mapToObj(i -> step.multiply(BigDecimal.valueOf(i)))
                .toList());
    }

    /** The powers of ten on the axis, with their doubles and fivefolds if there are few. */
    private List<BigDecimal> powersOfTen(int about) {
        double decades = Math.log10(to) - Math.log10(from);
        int stride = Math.max(1, (int) Math.ceil(decades / (about + 1)));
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
