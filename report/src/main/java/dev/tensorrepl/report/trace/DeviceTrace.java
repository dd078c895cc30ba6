package dev.tensorrepl.report.trace;

import dev.tensorrepl.common.Words;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** One device's events, in 24 bytes each. Streams and places are numbered from 0. */
public final class DeviceTrace {
    private static final Action[] ACTIONS = Action.values();
    private static final int PAGE_BITS = 14;
    private static final int PAGE = 1 << PAGE_BITS;
    private static final int FIELDS = 3;
    private static final int MAX_STREAMS = 1 << 16;

    public enum Action {
        ALLOC,
        /** The program has let go, but another stream may still be using the block. */
        FREE_REQUESTED,
        FREE_COMPLETED,
        /** The free is requested and completed at once. */
        FREE,
        SEGMENT_ALLOC,
        SEGMENT_FREE,
        SEGMENT_MAP,
        SEGMENT_UNMAP,
        /** Its address is the bytes that the device had free. */
        OOM;

        /** The sign of its change to the bytes that the program holds. */
        public int requests() {
            return this == ALLOC ? 1 : this == FREE || this == FREE_REQUESTED ? -1 : 0;
        }

        boolean isOfBlock() {
            return requests() != 0 || this == FREE_COMPLETED;
        }

        /** The sign of its change to the reserved bytes. */
        public int reserves() {
            return this == SEGMENT_ALLOC || this == SEGMENT_MAP
                    ? 1
                    : this == SEGMENT_FREE || this == SEGMENT_UNMAP ? -1 : 0;
        }
    }

    private final List<long[]> pages = new ArrayList<>();
    private final Map<Long, Integer> streams = new HashMap<>();
    private final Map<Line, Integer> placeNumbers = new HashMap<>();
    private final List<Line> places = new ArrayList<>();
    private int length;
    private int allocations;
    private long lastMicros;
    private boolean hasFreeRequests;

    /** Adds an event, whose time is since 1970, or 0. */
    public void add(Action action, long address, long size, long stream, Line place, long micros) throws IOException {
        lastMicros = Math.max(lastMicros, micros);
        hasFreeRequests |= action.requests() < 0;
        if (action == Action.FREE_COMPLETED
                && length > 0
                && action(length - 1) == Action.FREE_REQUESTED
                && address(length - 1) == address) {
            set(length - 1, Action.FREE, size, 0);
            return;
        }
        append(action, address, size, streamNumber(stream), place);
    }

    /** A trace with no events yet, and the same streams and time. */
    DeviceTrace emptyCopy() {
        DeviceTrace copy = new DeviceTrace();
        copy.streams.putAll(streams);
        copy.lastMicros = lastMicros;
        copy.hasFreeRequests = hasFreeRequests;
        return copy;
    }

    void copy(DeviceTrace other, int event) {
        Action action = other.action(event);
        append(
                action,
                other.address(event),
                other.size(event),
                other.stream(event),
                hasPlace(action) ? other.places.get(other.place(event)) : Line.UNKNOWN);
    }

    void append(Action action, long address, long size, int stream, Line place) {
        int at = FIELDS * (length % PAGE);
        if (at == 0) {
            pages.add(new long[length == 0 ? FIELDS : FIELDS * PAGE]);
        } else if (at == pages.getLast().length) {
            pages.add(Arrays.copyOf(pages.removeLast(), 2 * at));
        }
        pages.getLast()[at] = address;
        pages.getLast()[at + 2] = (long) stream << 8;
        allocations += action == Action.ALLOC ? 1 : 0;
        set(length++, action, size, hasPlace(action) ? number(place) : 0);
    }

    /** False where {@code skip_actions} has left them out. A block is then alive until its free is completed. */
    boolean hasFreeRequests() {
        return hasFreeRequests;
    }

    public boolean has(Action action) {
        return IntStream.range(0, length).anyMatch(event -> action(event) == action);
    }

    public int length() {
        return length;
    }

    public int allocations() {
        return allocations;
    }

    /** The time of the last event, if the trace has times. */
    public Optional<Instant> time() {
        return Optional.of(lastMicros).filter(micros -> micros > 0).map(micros -> Instant.ofEpochMilli(micros / 1000));
    }

    public Action action(int event) {
        return ACTIONS[(int) field(event, 2) & 0xff];
    }

    public long address(int event) {
        return field(event, 0);
    }

    /** The size of an event's segment, or the bytes that were asked for with its block. */
    public long size(int event) {
        return field(event, 1);
    }

    public int stream(int event) {
        return ((int) field(event, 2)) >>> 8;
    }

    /** The number of the place that allocated an event's block, even if the event frees it. */
    public int place(int event) {
        return (int) (field(event, 2) >>> 32);
    }

    /** The places, in the order of their numbers. */
    public List<Line> places() {
        return Collections.unmodifiableList(places);
    }

    int number(Line place) {
        return placeNumbers.computeIfAbsent(place, _ -> {
            places.add(place);
            return places.size() - 1;
        });
    }

    public int streamNumber(long stream) throws IOException {
        if (streams.size() > MAX_STREAMS) {
            throw new IOException("it has more than the limit of " + Words.number(MAX_STREAMS) + " streams");
        }
        return streams.computeIfAbsent(stream, _ -> streams.size());
    }

    @SuppressWarnings("EnumOrdinal")
    void set(int event, Action action, long size, int place) {
        long[] page = pages.get(event >> PAGE_BITS);
        int at = FIELDS * (event % PAGE);
        page[at + 1] = size;
        page[at + 2] = ((long) place << 32) | (page[at + 2] & 0xffffff00L) | action.ordinal();
    }

    private static boolean hasPlace(Action action) {
        return action == Action.ALLOC || action == Action.OOM;
    }

    private long field(int event, int field) {
        return pages.get(event >> PAGE_BITS)[FIELDS * (event & (PAGE - 1)) + field];
    }
}
