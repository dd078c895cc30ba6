package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.pickle.Pickler;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Event;
import dev.tensorrepl.memory.Place;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An allocator's state in the records of PyTorch's {@code torch.cuda.memory._snapshot()}. */
final class TorchSnapshot {
    /** Keys of our own, which PyTorch's tools pass over. */
    static final String DEVICE = "tensor_repl_device";

    static final String ALLOCATOR = "tensor_repl_allocator";

    private final Map<Place, List<Object>> frames = new HashMap<>();
    private final int device;

    private TorchSnapshot(String device) {
        this.device = device.contains(":") ? Integer.parseInt(device.substring(device.indexOf(':') + 1)) : 0;
    }

    static Map<String, Object> of(Capture capture) {
        TorchSnapshot writer = new TorchSnapshot(capture.device());
        // A trace's position in this list is all that tells its device.
        List<List<?>> traces = new ArrayList<>(Collections.nCopies(writer.device, List.of()));
        traces.add(capture.events().stream().flatMap(writer::entries).toList());
        return Map.of(
                "segments",
                capture.segments().stream().map(writer::segment).toList(),
                "device_traces",
                traces,
                DEVICE,
                capture.device(),
                ALLOCATOR,
                capture.policy().name());
    }

    private Map<String, Object> segment(Capture.SegmentInfo segment) {
        List<BlockInfo> used =
                segment.blocks().stream().filter(block -> !block.isFree()).toList();
        return Map.ofEntries(
                Map.entry("device", device),
                Map.entry("address", segment.address()),
                Map.entry("total_size", segment.size()),
                Map.entry("allocated_size", Capture.size(used)),
                Map.entry("active_size", Capture.size(used)),
                Map.entry(
                        "requested_size",
                        used.stream().mapToLong(BlockInfo::requested).sum()),
                Map.entry("stream", 0),
                Map.entry("segment_type", segment.pool().name().toLowerCase(Locale.ROOT)),
                Map.entry("segment_pool_id", new Pickler.Pair(0, 0)),
                Map.entry("is_expandable", false),
                Map.entry("frames", List.of()),
                Map.entry("blocks", segment.blocks().stream().map(this::block).toList()));
    }

    private Map<String, Object> block(BlockInfo block) {
        return Map.of(
                "address", block.address(),
                "size", block.size(),
                "requested_size", block.requested(),
                "state", block.isFree() ? "inactive" : "active_allocated",
                "frames", frames(block.madeAt()));
    }

    private Stream<Map<String, Object>> entries(Event event) {
        Stream<String> actions = switch (event.action()) {
            case ALLOC -> Stream.of("alloc");
            case FREE -> Stream.of("free_requested", "free_completed");
            case SEGMENT_ALLOC -> Stream.of("segment_alloc");
            case SEGMENT_FREE -> Stream.of("segment_free");
            case OUT_OF_MEMORY -> Stream.of("oom");
        };
        String addressKey = event.action() == Event.Action.OUT_OF_MEMORY ? "device_free" : "addr";
        return actions.map(action -> Map.of(
                "action",
                action,
                addressKey,
                event.address(),
                "size",
                event.size(),
                "stream",
                0,
                "time_us",
                event.micros(),
                "frames",
                frames(event.place())));
    }

    /** The viewer puts these into a page as they are, so markup is made harmless here. */
    private List<Object> frames(@Nullable Place place) {
        return place == null
                ? List.of()
                : frames.computeIfAbsent(
                        place,
                        _ -> Stream.iterate(place, Objects::nonNull, Place::caller)
                                .<Object>map(line -> Map.of(
                                        "filename",
                                        inert(line.file()),
                                        "line",
                                        line.line(),
                                        "name",
                                        inert(line.code())))
                                .toList());
    }

    private static String inert(String text) {
        return PlainText.line(PlainText.cut(text, 200)).replace('<', '‹').replace('>', '›');
    }
}
