package dev.tensorrepl.report.explain;

import static dev.tensorrepl.common.Bytes.format;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.trace.Course;
import dev.tensorrepl.report.trace.Layout;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.Trace;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The one thing that a recording's reader should act on. */
public record Verdict(Kind kind, String text) {
    public enum Kind {
        EMPTY,
        TOO_MUCH_ALIVE,
        HUGE_REQUEST,
        LEAK,
        FRAGMENTATION;

        public String key() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Verdict of(Recording recording, Course course, Growth growth, Replay replay) {
        if (!course.failures().isEmpty()) {
            return ofFailure(course.failures().getLast(), growth, replay);
        }
        long requested = course.peak().requested();
        long spare = course.peakReserved() - requested;
        long largest = largestBlock(recording);
        boolean fragmented = spare > course.peakReserved() / 4
                && spare > 64 * Bytes.MIB
                && (replay.best().isPresent() || trapped(recording) > spare / 2);
        String bound = "No setting can save more than " + format(spare) + ".";
        if (course.peakReserved() == 0) {
            return new Verdict(Kind.EMPTY, "Nothing was reserved.");
        } else if (growth.bytesPerStep() > requested / 10_000
                && !(fragmented && spare > 50 * growth.bytesPerStep() * growth.steps())) {
            return leak(growth);
        } else if (fragmented) {
            return new Verdict(
                    Kind.FRAGMENTATION,
                    "Fragmentation. " + format(course.peakReserved()) + " was reserved, and never more than "
                            + format(requested) + " of it alive. "
                            + replay.best()
                                    .map(best -> best.settings() + " would reserve about " + format(best.peakReserved())
                                            + ".")
                                    .orElse("Free blocks lie between those in use."));
        } else if (largest > requested / 2) {
            return new Verdict(
                    Kind.HUGE_REQUEST,
                    "One huge request. A single buffer has " + format(largest) + ", of a peak of " + format(requested)
                            + ". " + bound);
        }
        return new Verdict(
                Kind.TOO_MUCH_ALIVE,
                "Nothing failed. The memory goes to what is alive at once, " + format(requested)
                        + largestLine(course.peak()) + ". " + bound);
    }

    private static Verdict ofFailure(Course.Failure failure, Growth growth, Replay replay) {
        String wanted = format(failure.wanted());
        String room = format(failure.capacity());
        long requested = failure.moment().requested();
        String noSetting = failure.metLimit()
                ? "The device had room, so a limit such as set_per_process_memory_fraction refused it."
                : "No setting can help.";
        if (failure.wanted() <= failure.capacity()
                && growth.keptAt(failure.moment()) > Math.max(failure.shortfall(), failure.capacity() / 10)) {
            return leak(growth);
        } else if (failure.shortfall() <= 0) {
            return new Verdict(
                    Kind.FRAGMENTATION,
                    "Fragmentation. " + format(failure.capacity() - requested) + " was free, but not " + wanted
                            + " in one piece. "
                            + replay.best()
                                    .map(best -> "By our estimate it fits with " + best.settings() + ".")
                                    .orElse(
                                            replay.estimates().isEmpty()
                                                    ? "Try expandable_segments:True."
                                                    : "None of the settings tried makes it fit."));
        } else if (failure.wanted() > failure.capacity() / 2 && failure.wanted() > requested) {
            return new Verdict(
                    Kind.HUGE_REQUEST,
                    "One huge request. " + requireNonNull(failure.moment().at()).label() + " asked for " + wanted
                            + " at once, with room for " + room + " in all. " + noSetting);
        }
        return new Verdict(
                Kind.TOO_MUCH_ALIVE,
                "Too much is alive: " + format(requested) + " of the " + room + " that there is room for"
                        + largestLine(failure.moment()) + ". The request is " + format(failure.shortfall())
                        + " too large even with no byte wasted. " + noSetting);
    }

    private static Verdict leak(Growth growth) {
        Growth.Rise first = growth.lines().getFirst();
        return new Verdict(
                Kind.LEAK,
                "A leak. What " + first.line().label() + " makes is kept, " + format(first.bytesPerStep())
                        + " more at each step. Look for a list or a sum that keeps results, or their graphs, without detach() or item(). No setting can stop that.");
    }

    private static String largestLine(Course.Moment moment) {
        return moment.alive().stream()
                .collect(Collectors.groupingBy(Growth::lineOf, Collectors.summingLong(Peak.Part::size)))
                .entrySet()
                .stream()
                .filter(line -> line.getKey().isCode())
                .max(Map.Entry.comparingByValue())
                .map(line -> ", with " + format(line.getValue()) + " from "
                        + line.getKey().label())
                .orElse("");
    }

    private static long largestBlock(Recording recording) {
        Trace trace = recording.trace();
        return LongStream.concat(
                        recording.start().alive().mapToLong(Layout.Block::requested),
                        IntStream.range(0, trace.length())
                                .filter(event -> trace.action(event) == Trace.Action.ALLOC)
                                .mapToLong(trace::size))
                .max()
                .orElse(0);
    }

    /** The free bytes, at the end, of the segments that are in use. */
    private static long trapped(Recording recording) {
        return recording.end().segments().stream()
                .filter(segment -> !segment.blocks().isEmpty())
                .mapToLong(segment -> segment.size()
                        - segment.blocks().stream()
                                .mapToLong(Layout.Block::size)
                                .sum())
                .sum();
    }
}
