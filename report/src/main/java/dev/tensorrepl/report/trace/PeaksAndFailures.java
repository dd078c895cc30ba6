package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.Peak;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The high points of a recording. Bytes alive are those that were asked for, until the program lets go of them.
 *
 * @param peak the first moment at which most bytes were alive
 */
public record PeaksAndFailures(Moment peak, long peakReserved, List<Failure> failures) {
    /** A loop that catches the error may fail thousands of times. */
    private static final int MAX_FAILURES_IN_FULL = 20;

    /**
     * The state after an event.
     *
     * @param at null before the first event
     * @param alive empty for all failures but the last few
     */
    public record Moment(
            long requested, long reserved, @Nullable Line at, List<Peak.Part> alive) {}

    /**
     * An out-of-memory error.
     *
     * @param metLimit whether the device had room, so that a limit must have refused the request
     */
    public record Failure(int event, long wanted, long deviceFree, boolean metLimit, Moment moment) {
        /** The bytes that the cache is known to have had at its disposal. */
        public long capacity() {
            return moment.reserved + (metLimit ? 0 : deviceFree);
        }

        /** What is lacking even with no byte wasted; not above 0 if there would be room then. */
        public long shortfall() {
            return wanted - (capacity() - moment.requested);
        }
    }

    public static PeaksAndFailures of(Recording recording) {
        DeviceTrace trace = recording.trace();
        Cursor cursor = new Cursor(recording);
        long requested = cursor.requested();
        long reserved = cursor.reserved();
        int top = 0;
        int failuresLeft = (int) IntStream.range(0, trace.length())
                .filter(event -> trace.action(event) == DeviceTrace.Action.OOM)
                .count();
        List<Failure> failures = new ArrayList<>();
        for (int event = 0; event < trace.length(); event++) {
            reserved = Math.max(reserved, cursor.advanceTo(event + 1).reserved());
            if (cursor.requested() > requested) {
                requested = cursor.requested();
                top = event + 1;
            } else if (trace.action(event) == DeviceTrace.Action.OOM) {
                failures.add(new Failure(
                        event,
                        trace.size(event),
                        trace.address(event),
                        trace.address(event) - recording.setup().rules().largeSegment() >= trace.size(event),
                        moment(cursor, trace, event, --failuresLeft < MAX_FAILURES_IN_FULL)));
            }
        }
        return new PeaksAndFailures(
                moment(new Cursor(recording).advanceTo(top), trace, top - 1, true), reserved, failures);
    }

    private static Moment moment(Cursor cursor, DeviceTrace trace, int event, boolean inFull) {
        return new Moment(
                cursor.requested(),
                cursor.reserved(),
                event < 0 ? null : trace.places().get(trace.place(event)),
                inFull ? cursor.alive() : List.of());
    }
}
