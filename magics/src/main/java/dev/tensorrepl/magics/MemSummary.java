package dev.tensorrepl.magics;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Backends;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** PyTorch's counters, and where the rest of the process's memory is. */
final class MemSummary implements Magic {
    private static final List<String> METRICS = List.of("current", "peak", "allocated", "freed");
    private static final List<Map.Entry<Stat, String>> FAMILIES = List.of(
            Map.entry(Stat.ALLOCATED_BYTES, "Allocated memory"),
            Map.entry(Stat.REQUESTED_BYTES, "Requested memory"),
            Map.entry(Stat.RESERVED_BYTES, "Reserved memory"),
            Map.entry(Stat.INACTIVE_SPLIT_BYTES, "Trapped memory"),
            Map.entry(Stat.ALLOCATION, "Allocations"),
            Map.entry(Stat.SEGMENT, "Segments"));

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_summary",
                "[--all] " + Options.USUAL, "Shows PyTorch-style counters, and a ledger of the process's memory", """
                The ledger adds up to the resident set size (RSS). Pages that were never written are reserved but not
                resident, so it can show less than the counters. On a GPU it adds up to the driver's figure.
                --all adds the small and the large pool.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Allocator allocator = options.allocator();
        Holders.collect(session, allocator);
        Map<String, Long> stats = allocator.stats();
        boolean host = options.device().equals(Tensors.cpu());
        Optional<Ledger> ledger = host ? Ledger.measure(allocator) : Optional.empty();
        Optional<DeviceLedger> driver =
                host ? Optional.empty() : Optional.of(DeviceLedger.measure(Backends.of(options.device())));
        if (options.json()) {
            return options.report()
                    .with("stats", stats)
                    .with(
                            "ledger",
                            ledger.map(Ledger::json)
                                    .or(() -> driver.map(DeviceLedger::json))
                                    .orElse(null))
                    .with("pinned", Staging.reserved())
                    .display();
        }
        List<List<String>> rows = new ArrayList<>();
        for (Map.Entry<Stat, String> family : FAMILIES) {
            rows.add(row(stats, family.getKey(), "all", family.getValue()));
            if (options.all()) {
                rows.add(row(stats, family.getKey(), "large_pool", "  large pool"));
                rows.add(row(stats, family.getKey(), "small_pool", "  small pool"));
            }
        }
        List<Display.Column> columns = Stream.concat(
                        Stream.of(Display.Column.left("")),
                        Stream.of("CURRENT", "PEAK", "TOTAL ALLOCATED", "TOTAL FREED")
                                .map(Display.Column::right))
                .toList();
        return Display.group(
                Display.text(options.device() + ": " + allocator.policy().name() + " allocator, limit "
                        + Bytes.format(allocator.limit()) + ", retries " + stats.get("num_alloc_retries")
                        + ", out-of-memory errors " + stats.get("num_ooms")),
                new Display.Table(columns, rows, false),
                ledger.map(Ledger::display)
                        .or(() -> driver.map(found -> Staging.after(found.display())))
                        .orElse(Display.text("This system does not tell a process's resident memory.")));
    }

    private static List<String> row(Map<String, Long> stats, Stat stat, String pool, String title) {
        Stream<String> values = METRICS.stream()
                .map(metric -> requireNonNull(stats.get(stat.key() + "." + pool + "." + metric)))
                .map(value -> stat.key().endsWith("_bytes") ? Bytes.format(value) : Words.number(value));
        return Stream.concat(Stream.of(title), values).toList();
    }
}
