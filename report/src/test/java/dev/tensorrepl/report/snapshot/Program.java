package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.pickle.Pickler;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.view.ExplanationView;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes the snapshot of a made-up program. Its allocator is a plain model of PyTorch's, and shares no code with ours. */
final class Program {
    static final long MIB = 1 << 20;

    static final class Block {
        long address;
        long size;
        long requested;
        long segment;
        long stream;
        boolean small;
        List<Object> frames = List.of();
    }

    final List<Map<String, Object>> events = new ArrayList<>();
    long capacity = Long.MAX_VALUE / 4;
    long stream;
    long largeSegment = 20 * MIB;
    long lowest = 0x7f0000000000L;
    Map<String, Object> settings = Map.of();

    /** The streams whose segments belong to a private pool, which has the stream's number. */
    final Set<Long> privatePools = new HashSet<>();

    boolean olderSegmentsFirst;
    long peakRequested;
    long peakReserved;

    private final TreeMap<Long, Block> blocks = new TreeMap<>();
    private long reserved;
    private long requested;

    static Map<String, Object> frame(String file, int line, String name) {
        return new TreeMap<>(Map.of("filename", file, "line", line, "name", name));
    }

    /** A line of {@code train.py} that calls PyTorch. */
    static List<Object> at(int line) {
        return List.of(
                frame("??", 0, "at::_ops::mm::call(at::Tensor const&)"),
                frame("/env/lib/python3.12/site-packages/torch/nn/functional.py", 9, "linear"),
                frame("/project/train.py", line, "main"));
    }

    Block alloc(long bytes, int line) {
        return alloc(bytes, at(line));
    }

    /** Null if it runs out of memory. */
    Block alloc(long bytes, List<Object> frames) {
        long size = (bytes + 511) / 512 * 512;
        boolean small = size <= MIB;
        Block block = blocks.values().stream()
                .filter(each ->
                        each.requested == 0 && each.small == small && each.stream == stream && each.size >= size)
                .min(Comparator.<Block>comparingLong(each -> each.size)
                        .thenComparingLong(each -> olderSegmentsFirst ? -each.segment : 0)
                        .thenComparingLong(each -> each.address))
                .orElse(null);
        if (block == null) {
            long segment =
                    small ? 2 * MIB : size < 10 * MIB ? largeSegment : (size + 2 * MIB - 1) / (2 * MIB) * 2 * MIB;
            if (reserved + segment > capacity) {
                emptyCache();
            }
            if (reserved + segment > capacity) {
                events.add(new TreeMap<>(Map.of(
                        "action",
                        "oom",
                        "size",
                        size,
                        "stream",
                        stream,
                        "device_free",
                        capacity - reserved,
                        "frames",
                        frames)));
                return null;
            }
            lowest -= segment;
            block = add(lowest, segment, lowest, small, stream);
            reserved += segment;
            record("segment_alloc", block, segment);
        }
        if (block.size - size >= (small ? 512 : MIB + 1)) {
            add(block.address + size, block.size - size, block.segment, small, stream);
            block.size = size;
        }
        block.requested = bytes;
        block.frames = frames;
        requested += bytes;
        peakRequested = Math.max(peakRequested, requested);
        peakReserved = Math.max(peakReserved, reserved);
        record("alloc", block, bytes);
        return block;
    }

    void free(Block block) {
        record("free_requested", block, block.requested);
        record("free_completed", block, block.requested);
        requested -= block.requested;
        Block freed = add(block.address, block.size, block.segment, block.small, block.stream);
        merge(freed, blocks.get(block.address + block.size));
        merge(
                blocks.lowerEntry(block.address) == null
                        ? null
                        : blocks.lowerEntry(block.address).getValue(),
                freed);
    }

    void emptyCache() {
        for (List<Block> segment : segments()) {
            Block first = segment.getFirst();
            if (segment.size() == 1 && first.requested == 0) {
                blocks.remove(first.address);
                reserved -= first.size;
                record("segment_free", first, first.size);
            }
        }
    }

    /** As if recording began now. */
    void forget() {
        events.clear();
        peakRequested = requested;
        peakReserved = reserved;
    }

    /** It can be changed. */
    Map<String, Object> snapshot() {
        List<Object> segments = new ArrayList<>();
        for (List<Block> segment : segments()) {
            Block first = segment.getFirst();
            List<?> records = segment.stream()
                    .map(block -> new TreeMap<>(Map.of(
                            "size",
                            block.size,
                            "requested_size",
                            block.requested,
                            "state",
                            block.requested > 0 ? "active_allocated" : "inactive",
                            "frames",
                            block.frames)))
                    .toList();
            segments.add(new TreeMap<>(Map.of(
                    "device",
                    0,
                    "address",
                    first.address,
                    "total_size",
                    segment.stream().mapToLong(block -> block.size).sum(),
                    "stream",
                    first.stream,
                    "segment_pool_id",
                    new Pickler.Pair(0, privatePools.contains(first.stream) ? first.stream : 0),
                    "segment_type",
                    first.small ? "small" : "large",
                    "blocks",
                    records)));
        }
        return new TreeMap<>(
                Map.of("segments", segments, "device_traces", List.of(events), "allocator_settings", settings));
    }

    static byte[] pickle(Object value) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Pickler.write(value, out);
        return out.toByteArray();
    }

    static ExplanationView explain(Path folder, byte[] file, String... settings) throws IOException {
        SnapshotFile snapshot = SnapshotFile.read(Files.write(folder.resolve("snapshot"), file), null, () -> {});
        return new ExplanationView(
                Explanation.of(
                        snapshot.recording(),
                        Stream.of(settings).map(PyTorchSettings::parse).toList(),
                        () -> {}),
                snapshot.otherDevices());
    }

    private Collection<List<Block>> segments() {
        return blocks.values().stream()
                .collect(Collectors.groupingBy(block -> block.segment, TreeMap::new, Collectors.toList()))
                .values();
    }

    private Block add(long address, long size, long segment, boolean small, long onStream) {
        Block block = new Block();
        block.address = address;
        block.size = size;
        block.segment = segment;
        block.small = small;
        block.stream = onStream;
        blocks.put(address, block);
        return block;
    }

    private void merge(Block lower, Block upper) {
        if (lower != null
                && upper != null
                && lower.segment == upper.segment
                && lower.requested + upper.requested == 0) {
            lower.size += blocks.remove(upper.address).size;
        }
    }

    private void record(String action, Block block, long size) {
        events.add(new TreeMap<>(Map.of(
                "action",
                action,
                "addr",
                block.address,
                "size",
                size,
                "stream",
                block.stream,
                "frames",
                block.frames)));
    }
}
