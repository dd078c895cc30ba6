package dev.tensorrepl.report.explain;

import static dev.tensorrepl.common.Bytes.format;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The one thing that a recording's reader should act on. */
public record Verdict(Kind kind, String text) {
    /** What cuBLAS gets on GPUs before Hopper. No usual tensor has this size, so it tells without C++ frames. */
    private static final long USUAL_WORKSPACE = 8 * Bytes.MIB + 128 * 1024;

    public enum Kind {
        EMPTY,
        HEALTHY,
        TOO_MUCH_ALIVE,
        HUGE_REQUEST,
        LEAK,
        FRAGMENTATION,
        PRIVATE_POOLS,
        UNUSED_CACHE;

        public String key() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Verdict of(Recording recording, PeaksAndFailures peaks, Growth growth, Replay replay) {
        if (!peaks.failures().isEmpty()) {
            return ofFailure(recording, peaks.failures().getLast(), growth, replay);
        }
        long requested = peaks.peak().requested();
        long spare = peaks.peakReserved() - requested;
        boolean wasteful = spare > peaks.peakReserved() / 4 && spare > 64 * Bytes.MIB;
        if (peaks.peakReserved() == 0) {
            return new Verdict(Kind.EMPTY, "Nothing was reserved.");
        } else if (!growth.lines().isEmpty() && !(wasteful && spare / 50 > growth.bytesPerStep() * growth.steps())) {
            return leak(growth, requested);
        }
        return wasteful ? ofWaste(recording, peaks, replay) : healthy(recording, peaks, growth);
    }

    private static Verdict healthy(Recording recording, PeaksAndFailures peaks, Growth growth) {
        long requested = peaks.peak().requested();
        long workspace = recording
                .end()
                .alive()
                .filter(block -> block.place().call().equals(Line.WORKSPACE)
                        || (block.requested() == USUAL_WORKSPACE
                                && recording.device().startsWith("cuda")))
                .mapToLong(SegmentLayout.Block::requested)
                .sum();
        return new Verdict(
                Kind.HEALTHY,
                (recording.trace().length() == 0
                                ? "Healthy, as far as one moment shows."
                                : growth.steps() == 0
                                        ? "Healthy. Nothing failed."
                                        : "Healthy. Nothing failed, and nothing grows.")
                        + " The memory goes to what is alive at once, " + format(requested)
                        + (workspace > requested / 10
                                ? ". " + Line.WORKSPACE + " takes " + format(workspace) + ", whatever the model's size"
                                : largestLine(peaks.peak()))
                        + ". No setting can save more than " + format(peaks.peakReserved() - requested) + ".");
    }

    private static Verdict ofWaste(Recording recording, PeaksAndFailures peaks, Replay replay) {
        SegmentLayout end = recording.end();
        long spare = peaks.peakReserved() - peaks.peak().requested();
        String figures = format(peaks.peakReserved()) + " was reserved, and never more than "
                + format(peaks.peak().requested()) + " of it alive. ";
        long releasable = recording.releasable();
        long trapped =
                end.segments().stream().mapToLong(SegmentLayout.Segment::free).sum() - releasable;
        if (freeInPools(end) > spare / 2) {
            return pools(end);
        } else if (replay.best().isEmpty()
                && trapped <= spare / 2
                && peaks.peakReserved() - recording.start().reserved() <= spare / 2) {
            return new Verdict(
                    Kind.UNUSED_CACHE,
                    "An unused cache. " + figures + "The rest is cached from earlier work"
                            + (releasable > 0 ? ", and emptying the cache returns " + format(releasable) + "." : "."));
        }
        return new Verdict(
                Kind.FRAGMENTATION,
                "Fragmentation. " + figures
                        + replay.best()
                                .map(best ->
                                        best.settings() + " would reserve about " + format(best.peakReserved()) + ".")
                                .orElse(
                                        trapped > spare / 2
                                                ? "Free blocks lie between those in use."
                                                : "Free blocks did not suit the sizes or streams of later requests."));
    }

    private static Verdict ofFailure(
            Recording recording, PeaksAndFailures.Failure failure, Growth growth, Replay replay) {
        String wanted = format(failure.wanted());
        String room = format(failure.capacity());
        long requested = failure.moment().requested();
        long free = failure.capacity() - requested;
        long inPools = freeInPools(recording.end());
        // Under a limit, only a lower bound of the room is known.
        String limit = "The device had room, so a limit such as set_per_process_memory_fraction refused it.";
        if (failure.wanted() <= failure.capacity()
                && growth.keptAt(failure.moment()) > Math.max(failure.shortfall(), failure.capacity() / 10)) {
            return leak(growth, requested);
        } else if (failure.shortfall() <= 0 && (failure.shortfall() + inPools > 0 || inPools > free / 2)) {
            return pools(recording.end());
        } else if (failure.shortfall() <= 0) {
            return new Verdict(
                    Kind.FRAGMENTATION,
                    "Fragmentation. " + format(free) + " was free, but not " + wanted + " in one piece. "
                            + remedy(recording.setup(), replay));
        } else if (failure.wanted() > failure.capacity() / 2 && failure.wanted() > requested) {
            return new Verdict(
                    Kind.HUGE_REQUEST,
                    "One huge request. " + requireNonNull(failure.moment().at()).label() + " asked for " + wanted
                            + " at once"
                            + (failure.metLimit()
                                    ? ". " + limit
                                    : ", with room for " + room + " in all. No setting can help."));
        }
        return new Verdict(
                Kind.TOO_MUCH_ALIVE,
                "Too much is alive: " + format(requested)
                        + (failure.metLimit()
                                ? largestLine(failure.moment()) + ". " + limit
                                : " of the " + room + " that there is room for" + largestLine(failure.moment())
                                        + ". The request is " + format(failure.shortfall())
                                        + " too large even with no byte wasted. No setting can help."));
    }

    private static String remedy(Recording.Setup setup, Replay replay) {
        if (replay.best().isPresent()) {
            return "By our estimate it fits with " + replay.best().get().settings() + ".";
        } else if (!replay.estimates().isEmpty()) {
            return "None of the settings tried makes it fit.";
        }
        return setup.hasOn(PyTorchPolicy.DEFAULT.withExpanding(true))
                ? "Free blocks lie between those in use, or belong to other streams."
                : "Try expandable_segments:True.";
    }

    private static Verdict leak(Growth growth, long alive) {
        Growth.Rise first = growth.lines().getFirst();
        boolean slow = growth.bytesPerStep() * growth.steps() < alive / 10_000;
        return new Verdict(
                Kind.LEAK,
                (slow ? "A leak, though a tiny one so far." : "A leak.") + " What "
                        + first.line().label() + " makes is kept, " + format(first.bytesPerStep())
                        + " more per step. Look for a list or a sum that keeps results, or their graphs, without detach() or item(). No setting can stop that.");
    }

    private static Verdict pools(SegmentLayout end) {
        List<SegmentLayout.PrivatePool> pools = end.privatePools();
        return new Verdict(
                Kind.PRIVATE_POOLS,
                "Private pools, as CUDA graphs and MemPool use. At the end, " + format(freeInPools(end))
                        + " is free in " + (pools.size() == 1 ? "pool " : "pools ")
                        + Words.some(
                                pools.stream()
                                        .map(SegmentLayout.PrivatePool::id)
                                        .toList(),
                                3)
                        + ", where no other request can use it. No setting returns it: delete graphs, or capture them into one pool with pool=.");
    }

    private static long freeInPools(SegmentLayout end) {
        return end.privatePools().stream()
                .mapToLong(SegmentLayout.PrivatePool::free)
                .sum();
    }

    private static String largestLine(PeaksAndFailures.Moment moment) {
        return moment.alive().stream()
                .collect(Collectors.groupingBy(Growth::lineOf, Collectors.summingLong(Peak.Part::size)))
                .entrySet()
                .stream()
                .filter(line -> line.getKey().isCode())
                .max(Map.Entry.<Line, Long>comparingByValue()
                        .thenComparing(line -> line.getKey().label(), Comparator.reverseOrder()))
                .map(line -> ", with " + format(line.getValue()) + " from "
                        + line.getKey().label())
                .orElse("");
    }
}
