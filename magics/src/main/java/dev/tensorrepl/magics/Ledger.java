package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.SystemMemory;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The process's resident memory by owner, counted in the pages that the system says are there. */
record Ledger(long resident, long tensors, long cache, long pinned, long heap, long jvm) {
    private static final Pattern HEX = Pattern.compile("0x(\\p{XDigit}+)");

    /** Empty where the system does not tell. */
    static Optional<Ledger> measure(Allocator allocator) {
        Optional<LongSummaryStatistics> heapRange = heapRange();
        long jvm = ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
        long heap = Runtime.getRuntime().totalMemory();
        long tensors = 0;
        long cache = 0;
        try (ResidentPages pages = new ResidentPages(allocator.source().pageSize())) {
            for (BlockInfo block : allocator.capture().blocks().toList()) {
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
        OptionalLong resident = system.resident();
        return resident.isEmpty()
                ? Optional.empty()
                : Optional.of(new Ledger(
                        resident.getAsLong(),
                        tensors,
                        cache,
                        Staging.reserved(),
                        heap,
                        jvm + system.residentFromFiles().orElse(0)));
    }

    long remainder() {
        return resident - tensors - cache - pinned - heap - jvm;
    }

    Display display() {
        return Display.group(
                Display.text("\nResident memory (RSS): " + Bytes.format(resident)),
                new Display.Findings(Stream.of(
                                Words.finding(tensors, "tensors", "allocated blocks, as far as they were written to"),
                                Words.finding(cache, "cache", "reusable blocks, likewise"),
                                pinned == 0 ? null : Words.finding(pinned, "pinned", "for transfers to and from a GPU"),
                                Words.finding(heap, "Java heap", "your objects, the compiler's, and room for more"),
                                Words.finding(jvm, "rest of the JVM", "classes, compiled code and mapped files"),
                                Words.finding(
                                        remainder(),
                                        "remainder",
                                        "not measured: thread stacks, the JIT's and libraries' own memory"))
                        .filter(Objects::nonNull)
                        .toList()));
    }

    Json json() {
        return new Json()
                .with("rss", resident)
                .with("tensors", tensors)
                .with("cache", cache)
                .with("pinned", pinned)
                .with("java_heap", heap)
                .with("jvm", jvm)
                .with("remainder", remainder());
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
