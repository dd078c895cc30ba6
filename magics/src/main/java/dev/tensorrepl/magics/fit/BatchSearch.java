package dev.tensorrepl.magics.fit;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.PeakWatch;
import dev.tensorrepl.memory.context.Lifetime;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.session.source.CellFailure;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Finds the largest value of a variable with which some code fits a device, by running it. */
final class BatchSearch {
    /** A batch norm refuses a batch of one. */
    private static final long FIRST = 2;

    /** The first run makes the optimizer's state, so it proves nothing. */
    private static final int RUNS = 2;

    private static final long MOST_GROWTH = 8;

    /** A peak that has not risen by this value never will. */
    private static final long INDIFFERENT = 1 << 20;

    private final Variable variable;
    private final LongSupplier code;
    private final Runnable restart;
    private final Allocator allocator;

    /** Whether the cell's variables or gradients may still have what a large or failed run put there, which a small one replaces. */
    private boolean leftOver = true;

    /** The events of the latest trial that is worth advising on. */
    private List<Lifetime> lifetimes = List.of();

    /**
     * One run.
     *
     * @param peak null if it ran out of memory
     */
    record Trial(long value, @Nullable Peak peak) {
        static final Trial NONE = new Trial(0, null);

        long bytes() {
            return peak == null ? 0 : peak.bytes();
        }
    }

    BatchSearch(Variable variable, LongSupplier code, Runnable restart, Allocator allocator) {
        this.restart = restart;
        this.variable = variable;
        this.code = code;
        this.allocator = allocator;
    }

    List<Lifetime> lifetimes() {
        return lifetimes;
    }

    /** Returns a trial that fits, where one more, or 3% more, does not. */
    Trial largest() {
        Trial low = attempt(FIRST, RUNS);
        if (low.peak == null) {
            return confirmed(1);
        }
        Trial before = low;
        long firstPeak = low.bytes();
        long high = Integer.MAX_VALUE + 1L;
        int misses = 0;
        while (high - low.value > Math.max(1, low.value / 50)) {
            Trial next = attempt(Math.clamp(guess(before, low, high, misses), low.value + 1, high - 1), RUNS);
            if (next.peak == null) {
                high = next.value;
                misses++;
            } else if (next.value >= INDIFFERENT && next.bytes() <= firstPeak) {
                throw new IllegalArgumentException("the peak on " + allocator.device() + " is the same with any "
                        + variable.name() + "; make the inputs from it inside the cell");
            } else {
                before = low;
                low = next;
            }
        }
        // Another process places its small blocks otherwise, which the margin leaves room for.
        return confirmed(low.value - low.value / 100);
    }

    /** Where blocks land changes over the first steps, so a value may fit two and fail at the third. */
    private Trial confirmed(long most) {
        for (long value = most; value > 0; value -= Math.max(1, value / 50)) {
            Trial trial = attempt(value, 2 * RUNS);
            if (trial.peak != null) {
                return trial;
            }
        }
        return Trial.NONE;
    }

    /** Follows the line through the last two peaks. Gaps between blocks may put the answer lower, so after a miss it steps back ever further. */
    private long guess(Trial before, Trial low, long high, int misses) {
        long rise = low.bytes() - before.bytes();
        double room = (double) (Math.min(allocator.limit(), allocator.source().total()) - low.bytes());
        double reach =
                rise <= 0 ? Double.MAX_VALUE : low.value + room * (double) (low.value - before.value) / (double) rise;
        long ahead = (long) Math.min(Math.max(reach, low.value * 1.02), (double) (MOST_GROWTH * low.value));
        long back = (long) (high * (1 - 0.01 * Math.pow(2, misses)));
        return ahead < high ? ahead : Math.max(back, (low.value + high) / 2);
    }

    /** Runs the code as a new process would. */
    private Trial attempt(long value, int runs) {
        if (leftOver) {
            run(FIRST);
        }
        restart.run();
        Inspection.collect(allocator);
        allocator.releaseCache();
        Trial trial = run(value);
        for (int k = 1; k < runs && trial.peak != null; k++) {
            trial = run(value);
        }
        leftOver = value > FIRST;
        return trial;
    }

    private Trial run(long value) {
        set(variable, value);
        long failures = failures();
        long start = allocator.marks().now();
        PeakWatch watch = allocator.watchPeak(Duration.ZERO);
        Peak peak;
        try {
            var _ = code.getAsLong();
        } catch (CellFailure failure) {
            if (failure.isInterrupt()) {
                throw failure;
            } else if (failures() == failures) {
                throw failure.explained("That was with " + variable.name() + " = " + value + ".");
            }
        } finally {
            peak = allocator.endWatch(watch);
        }
        boolean fits = failures() == failures;
        if (lifetimes.isEmpty() || (fits && value > FIRST)) {
            lifetimes = allocator.lifetimes(start, allocator.marks().now());
        }
        return new Trial(value, fits ? peak : null);
    }

    static void set(Variable variable, long value) {
        variable.set(variable.peek() instanceof Long ? (Object) value : (Object) (int) value);
    }

    /** The code may catch the error, or wrap it. */
    private long failures() {
        return requireNonNull(allocator.stats().get("num_ooms"));
    }
}
