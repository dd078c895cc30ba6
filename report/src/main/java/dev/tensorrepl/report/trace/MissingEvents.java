package dev.tensorrepl.report.trace;

import dev.tensorrepl.report.trace.DeviceTrace.Action;
import dev.tensorrepl.report.trace.SegmentLayout.Block;
import dev.tensorrepl.report.trace.SegmentLayout.Segment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Infers the events that a trace of PyTorch's lacks. It takes the trace and the segments at different moments, and its
 * {@code skip_actions} leaves whole kinds of event out.
 */
final class MissingEvents {
    /** An event that belongs before the recorded one with this number. */
    private record Missing(int before, Action action, long address, long size, int stream, Line place) {}

    /** A segment, as seen from the end of the trace. */
    private static final class Span {
        long address;
        long end;
        final int stream;

        /** This is false for a segment that is known only from its blocks. */
        final boolean recorded;

        int firstUse;
        int lastUse;

        /** How many of its blocks were in use before its first event so far. */
        int inUse;

        Span(long address, long size, int stream, boolean recorded, int event) {
            this.address = address;
            this.end = address + size;
            this.stream = stream;
            this.recorded = recorded;
            this.firstUse = event;
            this.lastUse = event - 1;
        }

        boolean isFirstUsedInTrace() {
            return inUse == 0 && firstUse <= lastUse;
        }
    }

    private final DeviceTrace trace;
    private final List<Missing> missing = new ArrayList<>();
    private final NavigableMap<Long, Span> spans = new TreeMap<>();

    /** How many of the events PyTorch recorded. Of a kind that was not skipped, only later ones can be missing. */
    private final int recorded;

    private final boolean hasReserves;
    private final boolean hasReleases;

    private MissingEvents(DeviceTrace trace, int recorded) {
        this.trace = trace;
        this.recorded = recorded;
        this.hasReserves = trace.has(Action.SEGMENT_ALLOC);
        this.hasReleases = trace.has(Action.SEGMENT_FREE);
    }

    /** Adds the frees and allocations that came between the trace's end and the snapshot. */
    static DeviceTrace withLateBlocks(DeviceTrace trace, List<Segment> end) {
        MissingEvents events = new MissingEvents(trace, trace.length());
        events.findLateBlocks(end);
        return events.merged();
    }

    /** Adds the reserving and releasing of plain segments, at estimated times. Returns the same trace if none lacks. */
    static DeviceTrace withSegments(DeviceTrace trace, int recorded, List<Segment> end) {
        MissingEvents events = new MissingEvents(trace, recorded);
        if (end.stream().noneMatch(Segment::expands) && !trace.has(Action.SEGMENT_UNMAP)) {
            events.findSegments(end);
        }
        return events.merged();
    }

    private void findLateBlocks(List<Segment> end) {
        NavigableMap<Long, Block> untouched = new TreeMap<>();
        end.forEach(segment -> segment.blocks().forEach(block -> untouched.put(block.address(), block)));
        Map<Long, Block> touched = new HashMap<>();
        Map<Long, Integer> lastEvents = new HashMap<>();
        for (int event = 0; event < trace.length(); event++) {
            long address = trace.address(event);
            if (trace.action(event).isOfBlock()) {
                lastEvents.put(address, event);
            }
            if (trace.action(event) != Action.OOM) {
                Map.Entry<Long, Block> other;
                while ((other = untouched.lowerEntry(address + trace.size(event))) != null
                        && other.getKey() + other.getValue().size() > address) {
                    touched.put(other.getKey(), other.getValue());
                    untouched.remove(other.getKey());
                }
            }
        }
        lastEvents.forEach((address, event) -> {
            Block block = touched.get(address);
            Action action = trace.action(event);
            boolean stays = block != null
                    && block.canBe(trace.size(event))
                    && (action == Action.ALLOC || (action == Action.FREE_REQUESTED && !block.alive()));
            if (action == Action.ALLOC && (block == null || !stays || !block.alive())) {
                addLate(stays ? Action.FREE_REQUESTED : Action.FREE, address, trace.size(event), 0, Line.UNKNOWN);
            }
            if (stays) {
                touched.remove(address);
            }
        });
        // The trace had other blocks, or no memory, where these are.
        for (Segment segment : end) {
            for (Block block : segment.blocks()) {
                if (touched.containsKey(block.address())) {
                    addLate(Action.ALLOC, block.address(), block.requested(), segment.stream(), block.place());
                    if (!block.alive()) {
                        addLate(Action.FREE_REQUESTED, block.address(), block.requested(), 0, Line.UNKNOWN);
                    }
                }
            }
        }
    }

    private void addLate(Action action, long address, long size, int stream, Line place) {
        missing.add(new Missing(trace.length(), action, address, size, stream, place));
    }

    private void findSegments(List<Segment> end) {
        for (Segment segment : end) {
            Span span = new Span(segment.address(), segment.size(), segment.stream(), true, trace.length());
            span.inUse = (int) segment.blocks().stream().filter(Block::alive).count();
            spans.put(span.address, span);
        }
        int firstRelease = trace.length();
        for (int event = trace.length() - 1; event >= 0; event--) {
            Action action = trace.action(event);
            Span span = new Span(
                    trace.address(event), trace.size(event), trace.stream(event), action.reserves() < 0, event);
            Map.Entry<Long, Span> below = spans.floorEntry(span.address);
            Span around = below != null && below.getValue().end >= span.end ? below.getValue() : null;
            if (action == Action.SEGMENT_FREE) {
                firstRelease = event;
                spans.put(replaceOverlaps(span).address, span);
            } else if (action == Action.SEGMENT_ALLOC) {
                if (around != null && around.recorded && around.address == span.address && around.end == span.end) {
                    spans.remove(span.address);
                } else {
                    span.lastUse = event;
                    release(replaceOverlaps(span));
                }
            } else if (action.isOfBlock()) {
                if (around == null) {
                    span.lastUse = event;
                    around = replaceOverlaps(span);
                    spans.put(around.address, around);
                }
                around.firstUse = event;
                around.inUse -= action.requests();
            }
        }
        // Emptying the cache would have released a segment that was still unused, so such a one came later.
        int emptied = firstRelease;
        boolean reservesSkipped = !hasReserves
                && (!missing.isEmpty()
                        || spans.values().stream()
                                .anyMatch(span ->
                                        !span.recorded || (span.isFirstUsedInTrace() && span.firstUse > emptied)));
        for (Span span : spans.values()) {
            if (!span.recorded) {
                release(span);
            }
            if (reservesSkipped && span.isFirstUsedInTrace()) {
                reserve(span);
            }
        }
    }

    /** Recorded segments in its place must have come after it. The blocks of no segment there were its own. */
    private Span replaceOverlaps(Span span) {
        Map.Entry<Long, Span> entry;
        while ((entry = spans.lowerEntry(span.end)) != null && entry.getValue().end > span.address) {
            Span other = entry.getValue();
            spans.remove(other.address);
            if (other.recorded) {
                reserve(other);
            } else {
                span.address = Math.min(span.address, other.address);
                span.end = Math.max(span.end, other.end);
                span.lastUse = Math.max(span.lastUse, other.lastUse);
                span.inUse += other.inUse;
            }
        }
        return span;
    }

    private void reserve(Span span) {
        if (!hasReserves || span.firstUse >= recorded) {
            add(span.firstUse, Action.SEGMENT_ALLOC, span);
        }
    }

    private void release(Span span) {
        add(Math.max(span.lastUse + 1, hasReleases ? recorded : 0), Action.SEGMENT_FREE, span);
    }

    private void add(int before, Action action, Span span) {
        missing.add(new Missing(before, action, span.address, span.end - span.address, span.stream, Line.UNKNOWN));
    }

    private DeviceTrace merged() {
        if (missing.isEmpty()) {
            return trace;
        }
        missing.sort(Comparator.comparingInt(Missing::before).thenComparingInt(each -> each.action.reserves()));
        DeviceTrace whole = trace.emptyCopy();
        int event = 0;
        for (Missing each : missing) {
            IntStream.range(event, each.before).forEach(known -> whole.copy(trace, known));
            whole.append(each.action, each.address, each.size, each.stream, each.place);
            event = each.before;
        }
        IntStream.range(event, trace.length()).forEach(known -> whole.copy(trace, known));
        return whole;
    }
}
