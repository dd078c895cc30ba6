package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Axis;
import java.util.DoubleSummaryStatistics;
import java.util.Locale;

/** The range of some numbers, and how many of them an axis has no place for. */
final class Summary {
    /** Beyond this, halves and bins of whole numbers are no longer exact enough. */
    private static final double MAX_WHOLE = 1e11;

    private final boolean log;
    private final DoubleSummaryStatistics finite = new DoubleSummaryStatistics();
    private double lowestShown = Double.POSITIVE_INFINITY;
    private double mean;
    private long notFinite;
    private long notPositive;
    private boolean whole = true;

    Summary(boolean log) {
        this.log = log;
    }

    static Summary of(Numbers numbers, boolean log) {
        Summary summary = new Summary(log);
        numbers.forEach(summary::add);
        return summary;
    }

    void add(double value) {
        if (!Double.isFinite(value)) {
            notFinite++;
            return;
        }
        finite.accept(value);
        // A sum could overflow.
        mean += value / (double) finite.getCount() - mean / (double) finite.getCount();
        whole &= value == Math.rint(value) && Math.abs(value) < MAX_WHOLE;
        if (shows(value)) {
            lowestShown = Math.min(lowestShown, value);
        } else {
            notPositive++;
        }
    }

    boolean shows(double value) {
        return Double.isFinite(value) && (!log || value > 0);
    }

    boolean isWhole() {
        return whole;
    }

    double min() {
        return lowestShown;
    }

    double max() {
        return finite.getMax();
    }

    /** Refuses numbers of which none can be shown. */
    Summary requireSome(String op, String subject) {
        if (!shows(lowestShown)) {
            throw new IllegalArgumentException(op + ": " + subject + " has no "
                    + (finite.getCount() == 0 ? "finite element" : "positive element for a log scale"));
        }
        return this;
    }

    Axis axis() {
        return Axis.covering(min(), max(), log ? Axis.Scale.LOG : whole ? Axis.Scale.WHOLE : Axis.Scale.LINEAR);
    }

    /** Returns text such as {@code min 1.000, mean 1.500, max 3.000; 1 not finite}. */
    String describe() {
        if (finite.getCount() == 0) {
            return "no finite element";
        }
        // More digits are shown where the minimum, the mean and the maximum start with the same ones.
        double closeness = Math.abs(max()) / (max() - finite.getMin());
        int digits = Double.isFinite(closeness) ? (int) Math.clamp(Math.log10(closeness) + 3, 4, 17) : 4;
        return String.format(
                        Locale.ROOT,
                        "min %.Ng, mean %.Ng, max %.Ng".replace("N", String.valueOf(digits)),
                        finite.getMin(),
                        Double.isFinite(finite.getAverage()) ? finite.getAverage() : mean,
                        max())
                + omitted();
    }

    /** Returns text such as {@code ; 1 not finite}, or an empty string. */
    String omitted() {
        return (notFinite == 0 ? "" : String.format(Locale.ROOT, "; %,d not finite", notFinite))
                + (notPositive == 0 ? "" : String.format(Locale.ROOT, "; %,d not positive", notPositive));
    }
}
