package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** How the memory that each root holds has changed between two reports. */
public final class ProcessChange {
    /** The JVM's own data, such as its compiler's, comes and goes by less. */
    private static final long JVM_NOISE = 48 * Bytes.MIB;

    /** Its paths are those at which most of the change is. */
    public record Change(MemoryKind kind, long bytes, List<String> paths) {}

    private record Holder(MemoryKind kind, String root) {}

    private record Spot(Holder holder, String pattern) {}

    private final List<Change> changes = new ArrayList<>();

    /** Those that have more than the small objects of some tensors. */
    private final Set<Holder> notable = new HashSet<>();

    /** @param least the smallest change to list */
    public ProcessChange(ProcessReport before, ProcessReport after, long least) {
        Map<Spot, Long> deltas = new LinkedHashMap<>();
        Map<Spot, List<String>> paths = new HashMap<>();
        add(before, -1, deltas, paths);
        add(after, 1, deltas, paths);
        deltas.entrySet().stream()
                .collect(groupingBy(delta -> delta.getKey().holder, LinkedHashMap::new, Collectors.toList()))
                .forEach((holder, places) -> {
                    long bytes = places.stream().mapToLong(Map.Entry::getValue).sum();
                    long most = places.stream()
                            .mapToLong(place -> place.getValue() * Long.signum(bytes))
                            .max()
                            .orElse(0);
                    List<String> where = places.stream()
                            .filter(place -> place.getValue() * Long.signum(bytes) > most / 5)
                            .sorted(comparingLong(place -> -Math.abs(place.getValue())))
                            .flatMap(place -> paths.getOrDefault(place.getKey(), List.of()).stream())
                            .toList();
                    if (Math.abs(bytes) >= least && notable.contains(holder)) {
                        addUnlessMoved(new Change(holder.kind, bytes, where));
                    }
                });
        after.unheld().forEach((kind, bytes) -> {
            long change = bytes - before.unheld().getOrDefault(kind, 0L);
            if (Math.abs(change) >= (kind == MemoryKind.DIRECT_BUFFER ? least : JVM_NOISE)) {
                addUnlessMoved(new Change(kind, change, List.of()));
            }
        });
        changes.sort(comparingLong(change -> -change.bytes));
    }

    public List<Change> changes() {
        return changes;
    }

    public long net() {
        return changes.stream().mapToLong(Change::bytes).sum();
    }

    public List<Display.Finding> findings() {
        return changes.stream()
                .map(change -> new Display.Finding(
                        Bytes.formatChange(change.bytes),
                        change.kind.title,
                        change.paths.isEmpty()
                                ? "an estimate; no holder was found"
                                : (change.bytes > 0 ? "held by " : "no longer held by ") + Words.some(change.paths, 3)))
                .toList();
    }

    public Json json() {
        return new Json()
                .with("net", net())
                .with(
                        "entries",
                        changes.stream()
                                .map(change -> new Json()
                                        .with("class", change.kind.key())
                                        .with("bytes", change.bytes)
                                        .with("paths", change.paths))
                                .toList());
    }

    /** Memory counts toward its nearest root, so it seems to move when another comes nearer. */
    private void addUnlessMoved(Change change) {
        changes.stream()
                .filter(other -> other.kind == change.kind
                        && Math.abs(other.bytes + change.bytes) < Math.abs(change.bytes) / 1000)
                .findFirst()
                .ifPresentOrElse(changes::remove, () -> changes.add(change));
    }

    private void add(ProcessReport report, int sign, Map<Spot, Long> deltas, Map<Spot, List<String>> paths) {
        for (ProcessReport.Piece piece : report.pieces()) {
            ReferencePath first = piece.paths().getFirst();
            Spot place = new Spot(
                    new Holder(piece.kind(), first.root().name()),
                    first.pattern().toString());
            if (!piece.minor() && piece.bytes() >= Bytes.KIB) {
                notable.add(place.holder);
            }
            deltas.merge(place, sign * piece.bytes(), Long::sum);
            paths.put(place, PathMerger.merge(piece.paths().stream()));
        }
    }
}
