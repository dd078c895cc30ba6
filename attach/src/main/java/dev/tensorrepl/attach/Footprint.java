package dev.tensorrepl.attach;

import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.memory.host.ResidentPages;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.Ledger.Row;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.diagnosis.NativeSizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;

/** Splits a running JVM's RSS into a ledger. Nothing of ours runs in it, so its C heap is what the other rows leave. */
final class Footprint {
    static final String GARBAGE = "java_heap_garbage";

    /** Memory that nothing explains is an entry from this size on. */
    private static final long UNEXPLAINED = 48 * Bytes.MIB;

    private static final int MANY_LOADERS = 32;

    /** A loader's row ends with its classes, the bytes of its chunks and of its blocks, and its own class. */
    private static final Pattern LOADER = Pattern.compile("(?m)^0x.* (\\d+) +(\\d+) +\\d+ +(\\S+)$");

    private static final Pattern ALL_LOADERS = Pattern.compile("(?m)^Total = \\d+ +\\d+ +(\\d+)");

    final HeapInfo heap;
    final Mappings mappings;
    private final String loaders;
    private final long metaspace;
    private final Optional<CHeap.Resident> malloc;

    Footprint(AttachedJvm jvm, HeapInfo heap, ResidentPages pages) throws IOException {
        this.heap = heap;
        this.loaders = jvm.askIfKnown("VM.classloader_stats");
        this.metaspace = ALL_LOADERS
                .matcher(loaders)
                .results()
                .mapToLong(total -> Long.parseLong(total.group(1)))
                .sum();
        this.malloc = CHeap.describedBy(jvm.askIfKnown("System.native_heap_info"));
        this.mappings = Mappings.read(jvm.process, heap, pages);
    }

    /** Returns the resident bytes that no mapping, block or estimate of the JVM's own explains. */
    long unexplained(NativeSizes natives) {
        return outsideTheHeap(natives) - forTheJvm();
    }

    /**
     * Makes the ledger.
     *
     * @param live the bytes of the live objects, or with no dump of all
     * @param dead those of the dead objects that a dump has
     */
    Ledger ledger(long live, OptionalLong dead, NativeSizes natives) {
        long objects = Math.min(live, mappings.heap());
        long known = heap.listsOnlyLive() && dead.isPresent()
                ? Math.max(dead.getAsLong(), heap.used().orElse(0) - live)
                : dead.orElse(0);
        long garbage = Math.min(known, mappings.heap() - objects);
        List<Row> rows = new ArrayList<>(List.of(
                new Row("Java heap", objects, dead.isPresent() ? "live objects" : "objects, live or dead"),
                new Row(
                        GARBAGE,
                        "garbage",
                        garbage,
                        "an estimate of the dead objects, which wait for a collection",
                        dead.isPresent()),
                new Row(
                        Ledger.EMPTY_HEAP,
                        "empty Java heap",
                        mappings.heap() - objects - garbage,
                        "room for more objects",
                        true),
                new Row(
                        "java_heap_repeated",
                        "Java heap again",
                        mappings.repeated(),
                        "ZGC maps it several times; this takes no memory",
                        false)));
        rows.addAll(DumpSurvey.rowsOf(natives, "that Java objects hold"));
        long left = Math.max(0, outsideTheHeap(natives));
        long own = Math.min(left, forTheJvm());
        long unowned = malloc.map(usage -> Math.max(0, usage.inUse() - natives.onCHeap() - own))
                .orElse(left);
        long free = Math.clamp(
                left - own - unowned, 0, malloc.map(CHeap.Resident::returnable).orElse(0L));
        long trapped = Math.clamp(
                left - own - unowned - free,
                0,
                malloc.map(CHeap.Resident::trapped).orElse(0L));
        rows.addAll(List.of(
                new Row(MemoryKind.METASPACE.key(), "metaspace", metaspace, "an estimate for the loaded classes", true),
                new Row(
                        "jvm",
                        "rest of the JVM",
                        mappings.code() + files(natives) + own,
                        "code and files, and an estimate of the collector's and the compiler's data",
                        true),
                new Row(
                        Ledger.FREE_C_HEAP,
                        "free C heap",
                        free,
                        "an estimate of what was freed but not returned",
                        false),
                new Row(
                        Ledger.TRAPPED_C_HEAP,
                        "trapped C heap",
                        trapped,
                        "an estimate of what is free, but cannot be returned",
                        false),
                new Row(
                        Ledger.C_HEAP,
                        "C heap",
                        left - own - free - trapped,
                        "an estimate of native memory with no known owner",
                        true)));
        return Ledger.withRemainder(
                new Row(Ledger.RSS, "Resident memory (RSS)", mappings.resident(), "", true),
                rows,
                "the error of the estimates");
    }

    /** Returns the findings that need no dump. */
    List<Finding> findings(Ledger ledger, boolean withOwners) {
        List<Finding> findings = new ArrayList<>();
        if (ledger.bytes(Ledger.C_HEAP) >= UNEXPLAINED) {
            findings.add(Finding.unheld(
                    MemoryKind.NATIVE,
                    ledger.bytes(Ledger.C_HEAP),
                    withOwners ? Rises.NO_OWNER : "native memory",
                    !withOwners
                            ? "an estimate of buffers, threads and what libraries allocate"
                            : "an estimate of native memory that was dropped unclosed, or that a library"
                                    + (malloc.isEmpty() ? " or malloc" : "")
                                    + " keeps; --watch gives the lines that add to it"));
        }
        LOADER.matcher(loaders)
                .results()
                .collect(groupingBy(row -> row.group(3)))
                .forEach((type, rows) -> {
                    long bytes = rows.stream()
                            .mapToLong(row -> Long.parseLong(row.group(2)))
                            .sum();
                    long classes = rows.stream()
                            .mapToLong(row -> Long.parseLong(row.group(1)))
                            .sum();
                    if (rows.size() >= MANY_LOADERS && bytes >= Bytes.MIB) {
                        findings.add(Finding.unheld(
                                MemoryKind.METASPACE,
                                bytes,
                                Words.number(rows.size()) + " x " + type.replaceFirst(".*\\.", ""),
                                "an estimate of the metaspace of their " + Words.number(classes) + " classes"));
                    }
                });
        return findings;
    }

    private long outsideTheHeap(NativeSizes natives) {
        return mappings.resident()
                - mappings.heap()
                - mappings.repeated()
                - mappings.code()
                - metaspace
                - files(natives)
                - Ledger.sum(DumpSurvey.rowsOf(natives, ""));
    }

    private long files(NativeSizes natives) {
        return Math.max(0, mappings.files() - natives.resident(MemoryKind.MAPPED_FILE));
    }

    /** The JVM's own native memory grows with its classes, its code and its heap. */
    private long forTheJvm() {
        return 16 * Bytes.MIB + (mappings.code() + metaspace) / 2 + mappings.heap() / 16;
    }
}
