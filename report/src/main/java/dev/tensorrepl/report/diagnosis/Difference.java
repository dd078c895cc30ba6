package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * How memory has changed between two analyses of one source.
 *
 * @param net the change of the first device's allocated bytes
 * @param appeared its new blocks, apart for each holder
 * @param holdings who holds those
 * @param others the changes of all other kinds of memory, for each root, with the paths at which most of each is
 */
public record Difference(
        long net, List<List<BlockInfo>> appeared, List<BlockInfo> went, Holdings holdings, List<Finding> others) {

    /** The JVM's own data, such as its compiler's, comes and goes by less. */
    private static final long JVM_NOISE = 48 * Bytes.MIB;

    private record Holder(MemoryKind kind, String root) {}

    /** The pieces of one holder that have like paths. */
    private static final class Change {
        long bytes;
        List<String> paths = List.of();

        /** Whether there is more than the small objects of some tensors. */
        boolean notable;
    }

    /** An earlier moment, with its paths as text. An analysis has their classes, and would keep those from unloading. */
    public static final class Start {
        private final Capture capture;
        private final Map<Holder, Map<String, Change>> held;
        private final Map<MemoryKind, Long> unheld;

        public Start(Analysis analysis) {
            capture = analysis.first().capture();
            held = byHolder(analysis.process());
            unheld = analysis.process().unheld();
        }
    }

    public static Difference between(Analysis before, Analysis after, long least) {
        return between(new Start(before), after, least);
    }

    /** Changes of other memory than tensors are listed from {@code least} bytes on. */
    public static Difference between(Start before, Analysis after, long least) {
        Capture earlier = before.capture;
        Report later = after.first();
        Set<Long> old = serials(earlier);
        Set<Long> left = serials(later.capture());
        return new Difference(
                later.capture().allocated() - earlier.allocated(),
                later.findings().stream()
                        .map(finding -> finding.blocks().stream()
                                .filter(block -> !old.contains(block.serial()))
                                .toList())
                        .filter(blocks -> !blocks.isEmpty())
                        .toList(),
                earlier.allocatedBlocks()
                        .filter(block -> !left.contains(block.serial()))
                        .toList(),
                later.holdings(),
                others(before, after.process(), least));
    }

    private static Set<Long> serials(Capture capture) {
        return capture.allocatedBlocks().map(BlockInfo::serial).collect(toSet());
    }

    private static List<Finding> others(Start before, ProcessReport after, long least) {
        Map<Holder, Map<String, Change>> changes = new LinkedHashMap<>();
        add(before.held, -1, changes);
        add(byHolder(after), 1, changes);
        List<Finding> findings = new ArrayList<>();
        changes.forEach((holder, byPattern) -> {
            Collection<Change> parts = byPattern.values();
            long bytes = parts.stream().mapToLong(part -> part.bytes).sum();
            long most = parts.stream()
                    .mapToLong(part -> part.bytes * Long.signum(bytes))
                    .max()
                    .orElse(0);
            List<String> where = parts.stream()
                    .filter(part -> part.bytes * Long.signum(bytes) > most / 5)
                    .sorted(comparingLong(part -> -Math.abs(part.bytes)))
                    .flatMap(part -> part.paths.stream())
                    .toList();
            if (Math.abs(bytes) >= least && parts.stream().anyMatch(part -> part.notable)) {
                addUnlessMoved(findings, holder.kind, bytes, where);
            }
        });
        after.unheld().forEach((kind, bytes) -> {
            long change = bytes - before.unheld.getOrDefault(kind, 0L);
            if (Math.abs(change) >= (kind == MemoryKind.DIRECT_BUFFER ? least : JVM_NOISE)) {
                addUnlessMoved(findings, kind, change, List.of());
            }
        });
        findings.sort(comparingLong(finding -> -finding.bytes()));
        return findings;
    }

    /** Memory counts toward its nearest root, so it seems to move when another comes nearer. */
    private static void addUnlessMoved(List<Finding> findings, MemoryKind kind, long bytes, List<String> paths) {
        findings.stream()
                .filter(other -> other.kind() == kind && Math.abs(other.bytes() + bytes) < Math.abs(bytes) / 1000)
                .findFirst()
                .ifPresentOrElse(
                        findings::remove, () -> findings.add(Finding.unheld(kind, bytes, paths, "", List.of())));
    }

    private static void add(Map<Holder, Map<String, Change>> held, int sign, Map<Holder, Map<String, Change>> changes) {
        held.forEach((holder, byPattern) -> byPattern.forEach((pattern, part) -> {
            Change change = changes.computeIfAbsent(holder, _ -> new LinkedHashMap<>())
                    .computeIfAbsent(pattern, _ -> new Change());
            change.bytes += sign * part.bytes;
            change.paths = part.paths;
            change.notable |= part.notable;
        }));
    }

    private static Map<Holder, Map<String, Change>> byHolder(ProcessReport report) {
        Map<Holder, Map<String, Change>> changes = new LinkedHashMap<>();
        for (ProcessReport.Piece piece : report.pieces()) {
            ReferencePath first = piece.paths().getFirst();
            Change change = changes.computeIfAbsent(
                            new Holder(piece.kind(), first.root().name()), _ -> new LinkedHashMap<>())
                    .computeIfAbsent(first.pattern().toString(), _ -> new Change());
            change.bytes += piece.bytes();
            change.paths = PathMerger.merge(piece.paths().stream());
            change.notable |= !piece.minor() && piece.bytes() >= Bytes.KIB;
        }
        return changes;
    }
}
