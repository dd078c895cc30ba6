package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Capture.SegmentInfo;
import dev.tensorrepl.memory.Event;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * All that is known of one device: a trace, and the states before and after it.
 *
 * @param holders of the blocks at the end, by address, where the source names them
 */
public record Recording(
        String device,
        Setup setup,
        SegmentLayout start,
        DeviceTrace trace,
        SegmentLayout end,
        Map<Long, List<String>> holders) {
    /**
     * The allocator that made it.
     *
     * @param settings empty for one that does not follow PyTorch's rules
     * @param asked the settings that the user gave, of which the allocator may have ignored some
     * @param unmodelled what keeps it from being replayed
     * @param caveat what the trace lacks, and what follows for the figures
     */
    public record Setup(
            Optional<PyTorchPolicy> settings,
            PyTorchPolicy asked,
            Optional<String> unmodelled,
            Optional<String> caveat) {
        public static final Setup OTHER =
                new Setup(Optional.empty(), PyTorchPolicy.DEFAULT, Optional.empty(), Optional.empty());

        /** Whether to advise these settings would be to advise what is on already. */
        public boolean hasOn(PyTorchPolicy policy) {
            List<String> changes = PyTorchSettings.changes(policy);
            return changes.isEmpty()
                    ? settings.equals(Optional.of(PyTorchPolicy.DEFAULT))
                    : Stream.of(asked, rules())
                            .anyMatch(own -> PyTorchSettings.changes(own).containsAll(changes));
        }

        PyTorchPolicy rules() {
            return settings.orElse(PyTorchPolicy.DEFAULT);
        }

        private Setup with(String gap, String consequence) {
            return new Setup(settings, asked, Optional.of(gap), Optional.of(consequence));
        }
    }

    /** For a trace of PyTorch's. Fails where it contradicts the segments. The poll may throw, to stop it. */
    public static Recording of(
            String device, Setup setup, List<SegmentLayout.Segment> end, DeviceTrace trace, Runnable poll)
            throws IOException {
        boolean frees = trace.hasFreeRequests() || trace.has(DeviceTrace.Action.FREE_COMPLETED);
        // Without either half, there is no telling how long a block lived.
        boolean oneSided = frees == (trace.allocations() == 0);
        try {
            DeviceTrace blocks = trace.allocations() == 0 ? trace : MissingEvents.withLateBlocks(trace, end);
            DeviceTrace whole = MissingEvents.withSegments(blocks, trace.length(), end);
            return rewound(
                    device,
                    whole.length() == blocks.length()
                            ? setup
                            : setup.with(
                                    "a trace that lacks segments' events",
                                    "The trace lacks segments' events, as with skip_actions, so reserved bytes before its end are estimates."),
                    end,
                    whole,
                    Map.of(),
                    poll);
        } catch (IOException contradiction) {
            String lack = "no " + (frees ? "allocations" : "frees") + ", as with skip_actions";
            if (!oneSided) {
                throw trace.length() == 0
                        ? contradiction
                        : new IOException(
                                contradiction.getMessage() + ". Record with no pause and no skip_actions",
                                contradiction);
            } else if (trace.has(DeviceTrace.Action.OOM)) {
                throw new IOException(
                        "its trace has " + lack + ", so what was alive at its failure is unknown", contradiction);
            }
            return rewound(
                    device,
                    setup.with(
                            "a trace with " + lack + ",",
                            "The trace has " + lack + ", so only the state at its end is shown."),
                    end,
                    new DeviceTrace(),
                    Map.of(),
                    poll);
        }
    }

    private static Recording rewound(
            String device,
            Setup setup,
            List<SegmentLayout.Segment> end,
            DeviceTrace trace,
            Map<Long, List<String>> holders,
            Runnable poll)
            throws IOException {
        Rewind rewind = new Rewind(end, trace, setup.rules().largeSegment(), poll);
        return new Recording(device, setup, rewind.start, trace, rewind.end, holders);
    }

    /** Reads a history of our own allocator. Its events are left out if they have a gap. */
    public static Recording ofOurs(
            String device,
            Setup setup,
            List<SegmentLayout.Segment> end,
            DeviceTrace trace,
            Map<Long, List<String>> holders,
            Runnable poll)
            throws IOException {
        try {
            return rewound(device, setup, end, trace, holders, poll);
        } catch (IOException gap) {
            return rewound(
                    device,
                    setup.with(
                            "a history with a gap, as trace=off leaves,",
                            "The history has a gap, so only the state at its end is shown."),
                    end,
                    new DeviceTrace(),
                    holders,
                    poll);
        }
    }

    /** Makes a recording from a capture that has its events. */
    public static Recording of(Capture capture, Map<Long, List<String>> holders) throws IOException {
        DeviceTrace trace = new DeviceTrace();
        for (Event event : capture.events()) {
            DeviceTrace.Action action = switch (event.action()) {
                case ALLOC -> DeviceTrace.Action.ALLOC;
                case FREE -> DeviceTrace.Action.FREE;
                case SEGMENT_ALLOC -> DeviceTrace.Action.SEGMENT_ALLOC;
                case SEGMENT_FREE -> DeviceTrace.Action.SEGMENT_FREE;
                case OUT_OF_MEMORY -> DeviceTrace.Action.OOM;
            };
            trace.add(action, event.address(), event.size(), 0, Line.of(event.place()), event.micros());
        }
        List<SegmentLayout.Segment> segments = capture.segments().stream()
                .map(segment -> new SegmentLayout.Segment(
                        segment.address(),
                        segment.size(),
                        0,
                        segment.pool(),
                        "",
                        false,
                        segment.blocks().stream()
                                .filter(block -> !block.isFree())
                                .map(block -> new SegmentLayout.Block(
                                        block.address(),
                                        block.size(),
                                        block.size(),
                                        block.requested(),
                                        true,
                                        Line.of(block.madeAt())))
                                .toList()))
                .toList();
        Setup setup = capture.policy() instanceof PyTorchPolicy settings
                ? new Setup(Optional.of(settings), settings, Optional.empty(), Optional.empty())
                : Setup.OTHER;
        return ofOurs(capture.device(), setup, segments, trace, holders, () -> {});
    }

    /** What emptying the cache would return at the end. */
    public long releasable() {
        PyTorchPolicy rules = setup.rules();
        return end.segments().stream()
                .mapToLong(segment ->
                        segment.releasable(segment.pool() == Pool.SMALL ? rules.segmentSize(1) : rules.largeSegment()))
                .sum();
    }

    /** The state at the end. Like blocks of two recordings have the same serial number, wherever they lie. */
    public Capture capture() {
        Map<Long, Long> counts = new HashMap<>();
        List<SegmentInfo> segments = new ArrayList<>();
        for (SegmentLayout.Segment segment : end.segments()) {
            List<BlockInfo> blocks = new ArrayList<>();
            long next = segment.address();
            for (SegmentLayout.Block block :
                    segment.blocks().stream().filter(SegmentLayout.Block::alive).toList()) {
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
        return new Capture(device, setup.rules(), 0, segments, Map.of(), List.of(), List.of());
    }

    private static void addFree(List<BlockInfo> blocks, long from, long to) {
        if (from < to) {
            blocks.add(new BlockInfo(from, to - from, 0, false, false, 0, null, null, 0, null, Role.OTHER));
        }
    }
}
