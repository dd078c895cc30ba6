package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.Peak;
import java.util.List;
import java.util.stream.IntStream;

/** Goes through a recording, and knows what is alive after each event. */
public final class Cursor {
    private final DeviceTrace trace;
    private final long[] bytes;
    private final int[] buffers;
    private int passed;
    private long requested;
    private long reserved;

    public Cursor(Recording recording) {
        trace = recording.trace();
        bytes = new long[trace.places().size()];
        buffers = new int[bytes.length];
        reserved = recording.start().reserved();
        recording.start().alive().forEach(block -> count(trace.number(block.place()), block.requested(), 1));
    }

    /** Goes on until so many events have passed. */
    public Cursor advanceTo(int events) {
        for (; passed < events; passed++) {
            DeviceTrace.Action action = trace.action(passed);
            reserved += action.reserves() * trace.size(passed);
            if (action.requests() != 0) {
                count(trace.place(passed), trace.size(passed), action.requests());
            }
        }
        return this;
    }

    public long requested() {
        return requested;
    }

    public long reserved() {
        return reserved;
    }

    /** What is alive, with the bytes that were asked for. */
    public List<Peak.Part> alive() {
        List<Line> places = trace.places();
        return IntStream.range(0, bytes.length)
                .filter(place -> buffers[place] > 0)
                .mapToObj(place -> new Peak.Part(places.get(place), bytes[place], buffers[place]))
                .toList();
    }

    private void count(int place, long size, int sign) {
        bytes[place] += sign * size;
        buffers[place] += sign;
        requested += sign * size;
    }
}
