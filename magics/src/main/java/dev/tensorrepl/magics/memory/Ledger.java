package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.tensor.backend.Backend;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the system or a driver says is in use, by owner. The last row is the remainder, so that they add up.
 *
 * @param total whose owner is the ledger's heading
 */
record Ledger(Row total, List<Row> rows) {
    private static final Pattern HEX = Pattern.compile("0x(\\p{XDigit}+)");

    record Row(String key, String owner, long bytes, String remark) {
        Row(String owner, long bytes, String remark) {
            this(owner.toLowerCase(Locale.ROOT).replace(' ', '_'), owner, bytes, remark);
        }
    }

    static Ledger ofAccelerator(Capture capture, Backend backend) {
        MemorySource source = backend.allocator().source();
        List<Row> rows = new ArrayList<>();
        backend.workspaces()
                .forEach((name, buffer) -> rows.add(
                        new Row(name, capture.policy().blockSize(buffer.size()), "an allocated block; %gc frees it")));
        rows.addFirst(new Row("tensors", capture.allocated() - sum(rows), "allocated blocks"));
        rows.add(new Row("cache", capture.reserved() - capture.allocated(), "reusable blocks"));
        backend.expenses().forEach(expense -> rows.add(new Row(expense.owner(), expense.bytes(), expense.remark())));
        return withRemainder(
                new Row("used", "In use, as the driver says", source.total() - source.available(), ""),
                rows,
                "kernels' code, and what other processes took or gave since");
    }

    /** Counts the pages that the system says are there. Empty where it does not tell. */
    static Optional<Ledger> ofHost(Capture capture, long pageSize) {
        Optional<LongSummaryStatistics> heapRange = heapRange();
        long jvm = ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
        long heap = Runtime.getRuntime().totalMemory();
        long tensors = 0;
        long cache = 0;
        try (ResidentPages pages = new ResidentPages(pageSize)) {
            for (BlockInfo block : capture.blocks().toList()) {
                long bytes = pages.bytesIn(block.address(), block.size());
                tensors += block.isFree() ? 0 : bytes;
                cache += block.isFree() ? bytes : 0;
            }
            if (heapRange.isPresent()) {
                heap = pages.bytesIn(
                        heapRange.get().getMin(),
                        heapRange.get().getMax() - heapRange.get().getMin());
            }
        } catch (IOException e) {
            return Optional.empty();
        }
        SystemMemory system = new SystemMemory();
        List<Row> rows = List.of(
                new Row("tensors", tensors, "allocated blocks, as far as they were written to"),
                new Row("cache", cache, "reusable blocks, likewise"),
                new Row("pinned", Staging.reserved(), "for transfers to and from a GPU"),
                new Row("Java heap", heap, "your objects, the compiler's, and room for more"),
                new Row(
                        "jvm",
                        "rest of the JVM",
                        jvm + system.residentFromFiles().orElse(0),
                        "classes, compiled code and mapped files"));
        return system.resident().stream()
                .mapToObj(resident -> withRemainder(
                        new Row("rss", "Resident memory (RSS)", resident, ""),
                        rows,
                        "thread stacks, the JIT's and libraries' own memory"))
                .findFirst();
    }

    Display display() {
        return Display.group(
                Display.text("\n" + total.owner() + ": " + Bytes.format(total.bytes())),
                new Display.Findings(rows.stream()
                        .filter(row -> row.bytes() != 0 || !row.key().equals("pinned"))
                        .map(row -> new Display.Finding(Bytes.format(row.bytes()), row.owner(), row.remark()))
                        .toList()));
    }

    Json json() {
        Json json = new Json().with(total.key(), total.bytes());
        rows.forEach(row -> json.with(row.key(), row.bytes()));
        return json;
    }

    private static Ledger withRemainder(Row total, List<Row> rows, String unmeasured) {
        Row remainder = new Row("remainder", total.bytes() - sum(rows), "not measured: " + unmeasured);
        return new Ledger(
                total, Stream.concat(rows.stream(), Stream.of(remainder)).toList());
    }

    private static long sum(List<Row> rows) {
        return rows.stream().mapToLong(Row::bytes).sum();
    }

    /** The lowest and highest address of the heap. Only a diagnostic command tells, and not for every collector. */
    private static Optional<LongSummaryStatistics> heapRange() {
        try {
            Object info = ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new javax.management.ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "gcHeapInfo",
                            null,
                            null);
            return Optional.of(HEX.matcher(info.toString())
                            .results()
                            .mapToLong(hex -> Long.parseLong(hex.group(1), 16))
                            .summaryStatistics())
                    .filter(range -> range.getCount() > 1);
        } catch (javax.management.JMException e) {
            return Optional.empty();
        }
    }
}
