package dev.tensorrepl.report.process;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.memory.host.ResidentPages;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.Ledger.Row;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.diagnosis.NativeSizes;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the system and the JVM say of this process at one moment.
 *
 * @param resident 0 where the system does not tell
 * @param fromFiles the part of that which is mapped from files, or shared
 * @param nonHeap classes and compiled code
 * @param direct the JVM's count of direct buffers and automatic arenas
 */
record Gauges(
        long resident,
        long fromFiles,
        long heapUsed,
        long heapResident,
        long nonHeap,
        long direct,
        Optional<CHeap.Usage> cHeap,
        Optional<CHeap.Resident> cHeapResident) {
    static Gauges read(Optional<ResidentPages> pages) throws IOException {
        long used = JavaHeap.used();
        Optional<JavaHeap.Range> range = pages.flatMap(_ -> JavaHeap.range());
        long nonHeap =
                ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
        long direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
        SystemMemory system = new SystemMemory();
        long committed = Runtime.getRuntime().totalMemory();
        long shared = system.residentShared().orElse(0);
        // ZGC keeps its heap in shared memory.
        long inShared = Jvm.isOn("UseZGC") ? Math.min(shared, committed) : 0;
        long heap = range.map(addresses ->
                        pages.orElseThrow().bytesIn(addresses.start(), addresses.end() - addresses.start()))
                .orElse(inShared > 0 ? inShared : committed);
        Optional<CHeap.Usage> cHeap = CHeap.usage();
        Optional<CHeap.Resident> cHeapResident =
                cHeap.isPresent() && pages.isPresent() ? Optional.of(CHeap.resident(pages.get())) : Optional.empty();
        return new Gauges(
                system.resident().orElse(0),
                system.residentFromFiles().orElse(0) + shared - inShared,
                used,
                heap,
                nonHeap,
                direct,
                cHeap,
                cHeapResident);
    }

    /** Splits RSS into rows, of which the allocators have supplied those for tensors. */
    Ledger ledger(List<Row> tensorRows, NativeSizes natives) {
        List<Row> rows = new ArrayList<>(tensorRows);
        long objects = Math.min(heapUsed, heapResident);
        rows.add(new Row("Java heap", objects, "your objects, and those of the JVM and the REPL"));
        rows.add(new Row(Ledger.EMPTY_HEAP, "empty Java heap", heapResident - objects, "room for more objects", true));
        for (MemoryKind kind : EnumSet.range(MemoryKind.DIRECT_BUFFER, MemoryKind.NATIVE)) {
            rows.add(new Row(kind.key(), kind.title, natives.resident(kind), remarkOn(kind), false));
        }
        rows.add(new Row(
                "jvm",
                "rest of the JVM",
                nonHeap
                        - natives.resident(MemoryKind.METASPACE)
                        + Math.max(0, fromFiles - natives.resident(MemoryKind.MAPPED_FILE)),
                "classes, compiled code and libraries' files",
                true));
        cHeapResident.ifPresent(malloc ->
                rows.addAll(cHeapRows(malloc, natives, Math.max(0, resident - Ledger.sum(rows)))));
        return Ledger.withRemainder(
                new Row(Ledger.RSS, "Resident memory (RSS)", resident, "", true),
                rows,
                "thread stacks, the collector's tables, and what libraries map");
    }

    /** Estimates the resident part of the JVM's own C heap, which grows with its classes, code and objects. */
    long residentForJvm() {
        return 4 * Bytes.MIB + nonHeap / 2 + heapUsed / 32;
    }

    /** Adds the queues of the collector's threads, which are large but seldom touched. */
    long allocatedForJvm() {
        return residentForJvm() + 3 * Bytes.MIB * Jvm.number("ParallelGCThreads");
    }

    /** These are estimates, so together they get no more than the room that the other rows leave of RSS. */
    private List<Row> cHeapRows(CHeap.Resident malloc, NativeSizes natives, long room) {
        long owned = Stream.of(MemoryKind.DIRECT_BUFFER, MemoryKind.ARENA, MemoryKind.NATIVE)
                .mapToLong(natives::resident)
                .sum();
        long inUse = Math.max(0, Math.min(unowned(natives), malloc.inUse() - owned));
        // Jemalloc counts untouched pages too, so what is promised comes last.
        long trapped = Math.min(malloc.trapped(), room);
        long free = Math.clamp(room - trapped - inUse, 0, malloc.returnable());
        return List.of(
                new Row(
                        Ledger.FREE_C_HEAP,
                        "free C heap",
                        free,
                        "an estimate of what was freed but not returned",
                        true),
                new Row(
                        Ledger.TRAPPED_C_HEAP,
                        "trapped C heap",
                        trapped,
                        "an estimate of what is free, but cannot be returned",
                        true),
                new Row(
                        Ledger.C_HEAP,
                        "C heap",
                        Math.min(inUse, room - trapped),
                        "in use with no known owner: the JVM's own, and libraries'",
                        true));
    }

    private static String remarkOn(MemoryKind kind) {
        return switch (kind) {
            case THREADS -> "an estimate of the stacks and the JVM's data of your threads";
            case METASPACE -> "the classes of your class loaders";
            default -> "that Java objects hold";
        };
    }

    /** Returns the bytes that are in use on the C heap, and in no block that was found. */
    long unowned(NativeSizes natives) {
        return cHeap.map(usage -> usage.inUse() - natives.onCHeap()).orElse(0L);
    }
}
