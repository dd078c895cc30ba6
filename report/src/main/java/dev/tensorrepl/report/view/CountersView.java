package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Stat;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The counters, as PyTorch's {@code memory_summary()} has them. */
public final class CountersView {
    private static final List<String> METRICS = List.of("current", "peak", "allocated", "freed");
    private static final List<Map.Entry<Stat, String>> FAMILIES = List.of(
            Map.entry(Stat.ALLOCATED_BYTES, "Allocated memory"),
            Map.entry(Stat.REQUESTED_BYTES, "Requested memory"),
            Map.entry(Stat.RESERVED_BYTES, "Reserved memory"),
            Map.entry(Stat.INACTIVE_SPLIT_BYTES, "Trapped memory"),
            Map.entry(Stat.ALLOCATION, "Allocations"),
            Map.entry(Stat.SEGMENT, "Segments"));

    private CountersView() {}

    public static Display display(Capture capture, boolean byPool) {
        Map<String, Long> stats = capture.stats();
        return Display.group(
                Display.text(capture.device() + ": " + capture.policy().name() + " allocator, limit "
                        + Bytes.format(capture.limit()) + ", retries " + stats.get("num_alloc_retries")
                        + ", out-of-memory errors " + stats.get("num_ooms")),
                table(stats, byPool));
    }

    /** A counter that is not known is left blank. */
    static Display table(Map<String, Long> stats, boolean byPool) {
        List<List<String>> rows = new ArrayList<>();
        for (Map.Entry<Stat, String> family : FAMILIES) {
            rows.add(row(stats, family.getKey(), "all", family.getValue()));
            if (byPool) {
                rows.add(row(stats, family.getKey(), "large_pool", "  large pool"));
                rows.add(row(stats, family.getKey(), "small_pool", "  small pool"));
            }
        }
        List<Display.Column> columns = Stream.concat(
                        Stream.of(Display.Column.left("")),
                        Stream.of("CURRENT", "PEAK", "TOTAL ALLOCATED", "TOTAL FREED")
                                .map(Display.Column::right))
                .toList();
        return new Display.Table(columns, rows, false);
    }

    private static List<String> row(Map<String, Long> stats, Stat stat, String pool, String title) {
        Stream<String> values = METRICS.stream()
                .map(metric -> Optional.ofNullable(stats.get(stat.key() + "." + pool + "." + metric))
                        .map(value -> stat.key().endsWith("_bytes") ? Bytes.format(value) : Words.number(value))
                        .orElse(""));
        return Stream.concat(Stream.of(title), values).toList();
    }
}
