package dev.tensorrepl.report.explain;

import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.stream.IntStream;

/** An amount at the start of each step. Only its changes are stored, since most lines hold the same at every step. */
final class Series {
    /** An amount that also falls sets a few new highs by chance. */
    private static final int FEWEST_HIGHS_AMONG_FALLS = 8;

    private int[] steps = new int[1];
    private long[] values = new long[1];
    private int length = 1;

    /** The last step before whose start the amount fell to 0. */
    private int emptied;

    /** Changes the amount from a step on. Steps must come in order. */
    void add(int step, long change) {
        if (step != steps[length - 1]) {
            if (length == steps.length) {
                steps = Arrays.copyOf(steps, 2 * length);
                values = Arrays.copyOf(values, 2 * length);
            }
            steps[length] = step;
            values[length] = values[length - 1];
            length++;
        }
        values[length - 1] += change;
        emptied = values[length - 1] == 0 ? step : emptied;
        if (length > 1 && values[length - 1] == values[length - 2]) {
            length--;
        }
    }

    long at(int step) {
        return values[index(step)];
    }

    long change(int from, int to) {
        return at(to) - at(from);
    }

    /** The steps after {@code from}, up to {@code to}, that set a new high (sign 1) or a new low (sign -1). */
    int[] extremes(int from, int to, int sign) {
        IntStream.Builder found = IntStream.builder();
        long extreme = at(from);
        for (int i = index(from) + 1; i < length && steps[i] <= to; i++) {
            if (sign * values[i] > sign * extreme) {
                extreme = values[i];
                found.add(steps[i]);
            }
        }
        return found.build().toArray();
    }

    /** Whether it was never 0 from the start of a step on, not even between two starts. */
    boolean lastsFrom(int step) {
        return emptied <= step;
    }

    /** Whether it changes by the same amount between each two of these steps. */
    boolean isLinearAt(int[] some) {
        return IntStream.range(1, some.length)
                        .mapToLong(i -> change(some[i - 1], some[i]))
                        .distinct()
                        .count()
                == 1;
    }

    boolean everFalls() {
        return IntStream.range(1, length).anyMatch(i -> values[i] < values[i - 1]);
    }

    /**
     * The steps of its new highs, if they go on to the last step and do not level off. Otherwise none: a cache that has
     * filled, or a list that each epoch empties, stops setting them.
     */
    int[] steadyRise(int last, int fewest) {
        int[] highs = extremes(0, last, 1);
        if (highs.length < (everFalls() ? FEWEST_HIGHS_AMONG_FALLS : fewest)) {
            return new int[0];
        }
        int first = highs[0];
        int latest = highs[highs.length - 1];
        int middle = (first + last) / 2;
        LongSummaryStatistics gaps = IntStream.range(1, highs.length)
                .mapToLong(i -> highs[i] - highs[i - 1])
                .summaryStatistics();
        long highByMiddle = IntStream.of(highs)
                .filter(step -> step <= middle)
                .mapToLong(this::at)
                .max()
                .orElseThrow();
        long lowAfterMiddle =
                Arrays.stream(values, index(middle + 1), length).min().orElseThrow();
        boolean goesOn = last - latest < Math.max(2 * gaps.getMax() - gaps.getMin(), last / 32);
        boolean keepsPace = at(latest) - highByMiddle >= change(first, latest) / 4.0;
        return goesOn && keepsPace && lowAfterMiddle > at(first) && last - first >= last / 32 ? highs : new int[0];
    }

    private int index(int step) {
        int found = Arrays.binarySearch(steps, 0, length, step);
        return found >= 0 ? found : -found - 2;
    }
}
