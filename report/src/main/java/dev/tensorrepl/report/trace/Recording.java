package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Capture.SegmentInfo;
import dev.tensorrepl.memory.Event;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * All that is known of one device: a trace, and the states before and after it.
 *
 * @param holders of the blocks at the end, by address, where the source names them
 */
public record Recording(
        String device, Setup setup, Layout start, Trace trace, Layout end, Map<Long, List<String>> holders) {
    /**
     * The allocator that made it.
     *
     * @param settings empty for one that does not follow PyTorch's rules
     * @param unmodelled what keeps it from being replayed
     */
    public record Setup(Optional<PyTorchPolicy> settings, Optional<String> unmodelled) {
        public static final Setup OTHER = new Setup(Optional.empty(), Optional.empty());
    }

    /** Fails where the trace contradicts the segments. The poll may throw, to stop it. */
    public static Recording of(
            String device,
            Setup setup,
            List<Layout.Segment> end,
            Trace trace,
            Map<Long, List<String>> holders,
            Runnable poll)
            throws IOException {
        Rewind rewind = new Rewind(end, trace, poll);
        return new Recording(device, setup, rewind.start, trace, rewind.end, holders);
    }

    /** For a history of our own, which is left out if it has a gap. */
    public static Recording ofOurs(
            String device,
            Setup setup,
            List<Layout.Segment> end,
            Trace trace,
            Map<Long, List<String>> holders,
            Runnable poll)
            throws IOException {
        try {
            return of(device, setup, end, trace, holders, poll);
        } catch (IOException gap) {
            return of(
                    device,
                    new Setup(setup.settings, Optional.of("a history with a gap, as trace=off leaves,")),
                    end,
                    new Trace(),
                    holders,
                    poll);
        }
    }

    /** Of a capture with its events. */
    public static Recording of(Capture capture, Map<Long, List<String>> holders) throws IOException {
        Trace trace = new Trace();
        for (Event event : capture.events()) {
            Trace.Action action = switch (event.action()) {
                case ALLOC -> Trace.Action.ALLOC;
                case FREE -> Trace.Action.FREE;
                case SEGMENT_ALLOC -> Trace.Action.SEGMENT_ALLOC;
                case SEGMENT_FREE -> Trace.Action.SEGMENT_FREE;
                case OUT_OF_MEMORY -> Trace.Action.OOM;
            };
            trace.add(action, event.address(), event.size(), 0, Line.of(event.place()), event.micros());
        }
        List<Layout.Segment> segments = capture.segments().stream()
                .map(segment -> new Layout.Segment(
                        segment.address(),
                        segment.size(),
                        0,
                        segment.pool(),
                        false,
                        segment.blocks().stream()
                                .filter(block -> !block.isFree())
                                .map(block -> new Layout.Block(
                                        block.address(),
                                        block.size(),
                                        block.size(),
                                        block.requested(),
                                        true,
                                        Line.of(block.madeAt())))
                                .toList()))
                .toList();
        Setup setup = capture.policy() instanceof PyTorchPolicy settings
                ? new Setup(Optional.of(settings), Optional.empty())
                : Setup.OTHER;
        return ofOurs(capture.device(), setup, segments, trace, holders, () -> {});
    }

    /** The state at the end. Like blocks of two recordings have the same serial number, wherever they lie. */
    public Capture capture() {
        Map<Long, Long> counts = new HashMap<>();
        List<SegmentInfo> segments = new ArrayList<>();
        for (Layout.Segment segment : end.segments()) {
            List<BlockInfo> blocks = new ArrayList<>();
            long next = segment.address();
            for (Layout.Block block :
                    segment.blocks().stream().filter(Layout.Block::alive).toList()) {
                addFree(blocks, next, block.address());
                long kind = block.place().label().hashCode() * 0x9e3779b97f4a7c15L + block.requested();
                long serial = kind * 0xbf58476d1ce4e5b9L + counts.merge(kind, 1L, Long::sum);
                blocks.add(new BlockInfo(
                        block.address(),
                        block.size(),
                        block.requested(),
                        true,
                        false,
                        serial,
                        block.place(),
                        null,
                        0,
                        null,
                        Role.OTHER));
                next = block.address() + block.size();
            }
            addFree(blocks, next, segment.end());
            segments.add(new SegmentInfo(segment.address(), segment.size(), segment.pool(), blocks));
        }
        return new Capture(
                device, setup.settings.orElse(PyTorchPolicy.DEFAULT), 0, segments, Map.of(), List.of(), List.of());
    }

    private static void addFree(List<BlockInfo> blocks, long from, long to) {
        if (from < to) {
            blocks.add(new BlockInfo(from, to - from, 0, false, false, 0, null, null, 0, null, Role.OTHER));
        }
    }
}
