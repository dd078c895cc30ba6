package dev.tensorrepl.report.trace;

import static dev.tensorrepl.common.Bytes.MIB;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.report.trace.DeviceTrace.Action;
import dev.tensorrepl.report.trace.SegmentLayout.Block;
import dev.tensorrepl.report.trace.SegmentLayout.Segment;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Undoes a trace from its last state, which checks it, finds its first state, and ties each free to its allocation. */
final class Rewind {
    private static final int UNSEEN = -1;

    private static final class Held {
        final long requested;
        long room = Long.MAX_VALUE;

        /** Its state at the end, if it lasts so long. */
        @Nullable
        Block last;

        /** The events that end it. */
        int completed = UNSEEN;

        int letGo = UNSEEN;

        Held(long requested) {
            this.requested = requested;
        }

        long size() {
            return last == null ? requested : last.size();
        }

        boolean isAlive() {
            return letGo != UNSEEN || (last != null && last.alive());
        }
    }

    final SegmentLayout start;

    /** The state at the end, with the places that the trace gives its blocks. */
    final SegmentLayout end;

    private final DeviceTrace trace;
    private final long largePage;
    private final NavigableMap<Long, Segment> segments = new TreeMap<>();
    private final NavigableMap<Long, Held> held = new TreeMap<>();
    private final Map<Long, Line> madeInTrace = new HashMap<>();

    Rewind(List<Segment> last, DeviceTrace trace, long largePage, Runnable poll) throws IOException {
        this.trace = trace;
        this.largePage = largePage;
        for (Segment segment : last) {
            add(segment);
            for (Block block : segment.blocks()) {
                Held each = new Held(block.requested());
                each.last = block;
                hold(block.address(), each);
            }
        }
        List<Segment> ordered = List.copyOf(segments.values());
        for (int event = trace.length() - 1; event >= 0; event--) {
            if (event % 0x10000 == 0) {
                poll.run();
            }
            undo(event, trace.address(event), trace.size(event));
        }
        start = new SegmentLayout(segments.values().stream()
                .map(segment -> segment.with(
                        segment.address(),
                        segment.end(),
                        held.subMap(segment.address(), segment.end()).entrySet().stream()
                                .map(each -> older(each.getKey(), each.getValue(), segment))
                                .toList()))
                .toList());
        end = new SegmentLayout(ordered.stream()
                .map(segment -> segment.with(
                        segment.address(),
                        segment.end(),
                        segment.blocks().stream().map(this::placed).toList()))
                .toList());
    }

    private void undo(int event, long address, long size) throws IOException {
        switch (trace.action(event)) {
            case ALLOC -> undoAlloc(event, address, size);
            case FREE, FREE_COMPLETED -> {
                Held block = hold(address, new Held(size));
                block.completed = event;
                block.letGo = trace.action(event) == Action.FREE || !trace.hasFreeRequests() ? event : UNSEEN;
            }
            case FREE_REQUESTED -> {
                Held block = held.get(address);
                if (block == null) {
                    block = hold(address, new Held(size));
                    block.completed = event;
                }
                require(!block.isAlive(), "the block at %s is freed, and is still in use afterwards", address);
                block.letGo = event;
            }
            case SEGMENT_ALLOC, SEGMENT_MAP -> remove(address, size);
            case SEGMENT_FREE ->
                add(new Segment(
                        address,
                        size,
                        trace.stream(event),
                        size <= 2 * MIB ? Pool.SMALL : Pool.LARGE,
                        "",
                        false,
                        List.of()));
            case SEGMENT_UNMAP ->
                add(new Segment(address, size, trace.stream(event), poolOfPages(address, size), "", true, List.of()));
            case OOM -> {}
        }
    }

    private void undoAlloc(int event, long address, long size) throws IOException {
        Held block = held.remove(address);
        if (block == null) {
            throw contradiction(
                    "the block at %s is allocated, and is then neither freed nor in use at the end", address);
        }
        // Some versions record a free with the size of the whole block.
        require(size <= block.size() && block.requested - size <= 2 * MIB, "the block at %s has two sizes", address);
        if (block.last != null) {
            madeInTrace.put(address, trace.places().get(trace.place(event)));
        }
        if (!block.isAlive()) {
            require(block.completed != UNSEEN, "the block at %s waits to be freed, though it never was", address);
            block.letGo = block.completed;
        }
        trace.set(event, Action.ALLOC, block.requested, trace.place(event));
        tie(block, trace.place(event));
        Map.Entry<Long, Held> below = held.lowerEntry(address);
        if (below != null) {
            below.getValue().room = Math.min(below.getValue().room, address - below.getKey());
        }
    }

    private void tie(Held block, int place) {
        if (block.letGo != UNSEEN) {
            trace.set(
                    block.letGo,
                    block.letGo == block.completed ? Action.FREE : Action.FREE_REQUESTED,
                    block.requested,
                    place);
        }
    }

    private Block older(long address, Held block, Segment segment) {
        Line place = block.last == null ? Line.BEFORE : placeOfOlder(block.last);
        tie(block, trace.number(place));
        return new Block(
                address,
                block.last == null ? 0 : block.last.size(),
                Math.min(block.room, segment.end() - address),
                block.requested,
                block.isAlive(),
                place);
    }

    private Block placed(Block block) {
        return new Block(
                block.address(),
                block.size(),
                block.size(),
                block.requested(),
                block.alive(),
                madeInTrace.getOrDefault(block.address(), placeOfOlder(block)));
    }

    private Line placeOfOlder(Block block) {
        return block.place().equals(Line.NO_STACK) && trace.allocations() > 0 ? Line.BEFORE : block.place();
    }

    private Held hold(long address, Held block) throws IOException {
        Map.Entry<Long, Segment> segment = segments.floorEntry(address);
        require(
                segment != null && address + block.size() <= segment.getValue().end(),
                "the block at %s is in no segment",
                address);
        Map.Entry<Long, Held> other = held.lowerEntry(address + block.size());
        require(
                other == null || other.getKey() + other.getValue().size() <= address,
                "two blocks are at %s at once",
                address);
        held.put(address, block);
        return block;
    }

    private void add(Segment segment) throws IOException {
        Map.Entry<Long, Segment> other = segments.lowerEntry(segment.end());
        require(
                other == null || other.getValue().end() <= segment.address(),
                "two segments are at %s at once",
                segment.address());
        segments.put(segment.address(), segment);
        Segment lower = other == null ? segment : join(other.getValue(), segment);
        Optional.ofNullable(segments.get(segment.end())).ifPresent(upper -> join(lower, upper));
    }

    /** Makes one run of two that touch, and returns the run that has the upper one. */
    private Segment join(Segment lower, Segment upper) {
        if (!lower.expands()
                || !upper.expands()
                || lower.end() != upper.address()
                || lower.stream() != upper.stream()
                || lower.pool() != upper.pool()) {
            return upper;
        }
        Segment both = lower.with(
                lower.address(),
                upper.end(),
                Stream.concat(lower.blocks().stream(), upper.blocks().stream()).toList());
        segments.remove(upper.address());
        segments.put(both.address(), both);
        return both;
    }

    private void remove(long address, long size) throws IOException {
        Map.Entry<Long, Segment> entry = segments.floorEntry(address);
        Segment segment = entry == null ? null : entry.getValue();
        if (segment == null
                || (segment.expands()
                        ? address + size > segment.end()
                        : segment.address() != address || segment.size() != size)) {
            throw contradiction(
                    "the segment at %s is reserved, and is then neither released nor there at the end", address);
        }
        Map.Entry<Long, Held> block = held.lowerEntry(address + size);
        require(
                block == null || block.getKey() + block.getValue().size() <= address,
                "the segment at %s has a block before it is reserved",
                address);
        segments.remove(segment.address());
        Stream.of(
                        segment.with(segment.address(), address, List.of()),
                        segment.with(address + size, segment.end(), List.of()))
                .filter(rest -> rest.size() > 0)
                .forEach(rest -> segments.put(rest.address(), rest));
    }

    /** No event says it. Large pages have one size, and small ones mostly touch others. */
    private Pool poolOfPages(long address, long size) {
        return size % largePage != 0
                        || Stream.of(segments.floorEntry(address), segments.ceilingEntry(address))
                                .anyMatch(near -> near != null
                                        && near.getValue().pool() == Pool.SMALL
                                        && (near.getValue().end() == address || near.getKey() == address + size))
                ? Pool.SMALL
                : Pool.LARGE;
    }

    private void require(boolean condition, String problem, long address) throws IOException {
        if (!condition) {
            throw contradiction(problem, address);
        }
    }

    private IOException contradiction(String problem, long address) {
        return new IOException(
                (trace.length() == 0 ? "its segments contradict each other: " : "its trace contradicts its segments: ")
                        + problem.formatted(Bytes.pointer(address)));
    }
}
