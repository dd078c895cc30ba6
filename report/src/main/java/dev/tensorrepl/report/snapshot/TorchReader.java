package dev.tensorrepl.report.snapshot;

import static java.util.Comparator.comparing;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.DeviceTrace.Action;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Reads what {@code torch.cuda.memory._dump_snapshot} writes, in its layouts since 2023. */
final class TorchReader {
    private static final int MAX_DEVICES = 256;

    private final Fields top;
    private final NavigableMap<Integer, List<Fields>> segments = new TreeMap<>();
    private final NavigableMap<Integer, DeviceTrace> traces = new TreeMap<>();

    TorchReader(Unpickler.Source source) throws IOException {
        Object value = Unpickler.read(source, new TorchBuilder());
        boolean bare = value instanceof List<?> items
                && items.stream().allMatch(item -> item instanceof Map<?, ?> map && map.containsKey("blocks"));
        if (!bare && !(value instanceof Map<?, ?> map && map.containsKey("segments"))) {
            throw new IOException("it is a pickle, but not a memory snapshot: it has no segments");
        }
        top = Fields.of("snapshot", bare ? Map.of("segments", value) : value);
        for (Fields segment : top.records("segments", "segment")) {
            segments.computeIfAbsent(
                            (int) Fields.checked(
                                    "the device of a segment", segment.number("device", 0), 0, MAX_DEVICES - 1),
                            _ -> new ArrayList<>())
                    .add(segment);
        }
        if (!((top.has("device_traces") ? top.map().get("device_traces") : List.of()) instanceof List<?> lists)
                || lists.size() > MAX_DEVICES) {
            throw new IOException("its device_traces are not a list for each of up to " + MAX_DEVICES + " devices");
        }
        for (int device = 0; device < lists.size(); device++) {
            if (lists.get(device) instanceof DeviceTrace trace) {
                traces.put(device, trace);
            } else if (!List.of().equals(lists.get(device))) {
                throw new IOException("one of its traces is not a list of events");
            }
        }
    }

    /** The devices that have any memory or events. */
    SortedSet<Integer> devices() {
        SortedSet<Integer> devices = new TreeSet<>(segments.keySet());
        traces.forEach((device, trace) -> {
            if (trace.length() > 0) {
                devices.add(device);
            }
        });
        return devices;
    }

    /** The device that ran out of memory, or else the one that reserved most. */
    int usualDevice() {
        return devices().stream()
                .max(comparing((Integer device) -> trace(device).has(Action.OOM))
                        .thenComparingLong(this::peakReserved)
                        .thenComparingInt(device -> -device))
                .orElse(0);
    }

    Recording recording(int device, Runnable poll) throws IOException {
        DeviceTrace trace = trace(device);
        List<SegmentLayout.Segment> end = new ArrayList<>();
        for (Fields segment : segments.getOrDefault(device, List.of())) {
            end.add(segment(segment, trace));
        }
        String name = top.has(TorchSnapshot.DEVICE)
                ? PlainText.cut(top.text(TorchSnapshot.DEVICE), 40)
                : (isIntel() ? "xpu:" : "cuda:") + device;
        // The first release wrote no keys of its own.
        return top.has(TorchSnapshot.DEVICE)
                        || trace.places().stream().anyMatch(line -> line.file().matches("cell \\d+|‹.*›|.*\\.jsh"))
                ? Recording.ofOurs(name, setup(device, end), end, trace, Map.of(), poll)
                : Recording.of(name, setup(device, end), end, trace, poll);
    }

    private Fields settings() {
        return new Fields("setting", top.map().get("allocator_settings") instanceof Map<?, ?> map ? map : Map.of());
    }

    /** Only the allocator for Intel's GPUs records its settings so. */
    private boolean isIntel() {
        return settings().has("PYTORCH_ALLOC_CONF") && !settings().has("max_split_size");
    }

    private DeviceTrace trace(int device) {
        return traces.getOrDefault(device, new DeviceTrace());
    }

    private long peakReserved(int device) {
        DeviceTrace trace = trace(device);
        long reserved = segments.getOrDefault(device, List.of()).stream()
                .mapToLong(segment -> segment.number("total_size", 0))
                .sum();
        long peak = reserved;
        for (int event = trace.length() - 1; event >= 0; event--) {
            reserved -= trace.action(event).reserves() * trace.size(event);
            peak = Math.max(peak, reserved);
        }
        return peak;
    }

    private static SegmentLayout.Segment segment(Fields segment, DeviceTrace trace) throws IOException {
        long start = segment.address("address");
        long address = start;
        List<SegmentLayout.Block> inUse = new ArrayList<>();
        for (Fields block : segment.records("blocks", "block")) {
            long size = block.size("size");
            if (address + size > start + segment.size("total_size") || block.number("address", address) != address) {
                throw new IOException("the blocks of the segment at " + Bytes.pointer(start) + " do not fill it");
            } else if (!block.text("state").matches("inactive|active\\w*")) {
                throw new IOException("a block has the unknown state '" + PlainText.cut(block.text("state"), 40) + "'");
            } else if (!block.text("state").equals("inactive")) {
                Fields made = block.map().get("history") instanceof List<?> history && !history.isEmpty()
                        ? Fields.of("block", history.getFirst())
                        : block;
                long requested = Fields.checked(
                        "the requested_size of a block",
                        block.number("requested_size", made.number("real_size", size)),
                        0,
                        size);
                inUse.add(new SegmentLayout.Block(
                        address,
                        size,
                        size,
                        requested == 0 ? size : requested,
                        !block.text("state").endsWith("_free"),
                        TorchBuilder.place(made.map().get("frames"))));
            }
            address += size;
        }
        if (address != start + segment.size("total_size")) {
            throw new IOException("the blocks of the segment at " + Bytes.pointer(start) + " do not fill it");
        }
        return new SegmentLayout.Segment(
                start,
                address - start,
                trace.streamNumber(segment.number("stream", 0)),
                segment.text("segment_type").equals("small") ? Pool.SMALL : Pool.LARGE,
                segment.map().get("segment_pool_id") instanceof List<?> id
                                && id.size() == 2
                                && id.getFirst() instanceof Long first
                                && id.getLast() instanceof Long second
                                && (first != 0 || second != 0)
                        ? "(" + first + ", " + second + ")"
                        : "",
                segment.isSet("is_expandable"),
                inUse);
    }

    private Recording.Setup setup(int device, List<SegmentLayout.Segment> end) {
        if (top.has(TorchSnapshot.ALLOCATOR)
                && !top.text(TorchSnapshot.ALLOCATOR).equals("pytorch")) {
            return Recording.Setup.OTHER;
        }
        // Where pages cannot be mapped, PyTorch records the setting and ignores it.
        boolean expands = end.stream().anyMatch(SegmentLayout.Segment::expands)
                || trace(device).has(Action.SEGMENT_MAP);
        boolean plain = !end.stream().allMatch(SegmentLayout.Segment::expands)
                || trace(device).has(Action.SEGMENT_ALLOC);
        Optional<String> unmodelled =
                Optional.of("a mix of expandable and plain segments").filter(_ -> expands && plain);
        if (end.stream().anyMatch(segment -> !segment.privatePool().isEmpty())) {
            unmodelled = Optional.of("a private pool, as CUDA graphs and MemPool use,");
        }
        String text = settings()
                .text(settings().has("PYTORCH_ALLOC_CONF") ? "PYTORCH_ALLOC_CONF" : "PYTORCH_CUDA_ALLOC_CONF");
        PyTorchPolicy typed = PyTorchPolicy.DEFAULT;
        try {
            typed = PyTorchSettings.parseRecorded(PlainText.cut(text, 2_000));
        } catch (IllegalArgumentException e) {
            unmodelled = Optional.of("a setting in '" + PlainText.cut(text, 200) + "'");
        }
        PyTorchPolicy asked = inForce(settings(), typed);
        return new Recording.Setup(
                Optional.of(asked.withExpanding(expands || (!plain && asked.expands()))),
                asked,
                unmodelled,
                Optional.empty());
    }

    /** The text has only the settings that were changed last, and the other keys lack some. */
    private static PyTorchPolicy inForce(Fields recorded, PyTorchPolicy typed) {
        long maxSplit = recorded.number("max_split_size", typed.maxSplit());
        List<Integer> divisions = recorded.map().get("roundup_power2_divisions") instanceof Map<?, ?> bands
                ? IntStream.range(0, PyTorchPolicy.BANDS)
                        .mapToObj(band -> bands.get(String.valueOf(1 << band)) instanceof Long parts
                                        && parts > 0
                                        && parts < 1 << 20
                                ? Integer.highestOneBit(parts.intValue())
                                : 0)
                        .toList()
                : typed.divisions();
        return new PyTorchPolicy(
                maxSplit <= 0 ? Policy.UNLIMITED : maxSplit,
                typed.maxUnsplitRest(),
                typed.largeSegment(),
                divisions,
                typed.expands() || recorded.isSet("expandable_segments"),
                false);
    }
}
