package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;

/** An earlier moment of a process, with its paths as text, and how memory besides tensors has changed since. */
public final class ProcessDifference {
    /** The JVM's own data, such as its compiler's, comes and goes by less. */
    private static final long JVM_NOISE = 48 * Bytes.MIB;

    /** The field is the last on the path, or nothing if the path has none or starts at a variable. */
    private record Holder(MemoryKind kind, String root, String pattern, String field) {
        /** A container's elements are told apart only while they are few, so they count toward the container. */
        String trunk() {
            return pattern.replaceFirst("\\[.*", "");
        }
    }

    /** The pieces that have like paths. They are notable if there is more than the small objects of some tensors. */
    private record Amount(long bytes, List<String> paths, boolean notable) {
        Amount plus(Amount later) {
            return new Amount(bytes + later.bytes, later.paths, notable || later.notable);
        }
    }

    /** What is reported as one change. */
    private record Branch(MemoryKind kind, String path) {}

    private final Map<Holder, Amount> held = new LinkedHashMap<>();
    private final Map<MemoryKind, Long> unheld;

    public ProcessDifference(ProcessReport report) {
        unheld = report.unheld();
        for (ProcessReport.Piece piece : report.pieces()) {
            ReferencePath first = piece.paths().getFirst();
            List<HeapField> fields = first.pattern().fields();
            String field = fields.isEmpty() || first.root().isVariable()
                    ? ""
                    : fields.getLast().toString();
            held.merge(
                    new Holder(
                            piece.kind(), first.root().name(), first.pattern().toString(), field),
                    new Amount(
                            piece.bytes(),
                            PathMerger.merge(piece.paths().stream()),
                            !piece.minor() && piece.bytes() >= Bytes.KIB),
                    Amount::plus);
        }
    }

    /** Returns the changes of at least so many bytes, the largest rise first, with the paths at which most of each is. */
    public List<Finding> to(ProcessReport later, long least) {
        List<Finding> findings = new ArrayList<>();
        changesTo(new ProcessDifference(later).held).forEach((branch, parts) -> {
            long bytes = parts.stream().mapToLong(Amount::bytes).sum();
            long most = parts.stream()
                    .mapToLong(part -> part.bytes * Long.signum(bytes))
                    .max()
                    .orElse(0);
            List<String> where = parts.stream()
                    .filter(part -> part.bytes * Long.signum(bytes) > most / 5)
                    .sorted(comparingLong(part -> -Math.abs(part.bytes)))
                    .flatMap(part -> part.paths.stream())
                    .toList();
            if (Math.abs(bytes) >= least && parts.stream().anyMatch(Amount::notable)) {
                addUnlessMoved(findings, branch.kind, bytes, where);
            }
        });
        later.unheld().forEach((kind, bytes) -> {
            long change = bytes - unheld.getOrDefault(kind, 0L);
            if (Math.abs(change) >= (kind == MemoryKind.DIRECT_BUFFER ? least : JVM_NOISE)) {
                addUnlessMoved(findings, kind, change, List.of());
            }
        });
        findings.sort(comparingLong(finding -> -finding.bytes()));
        return findings;
    }

    /** A path that only one of the moments tells apart counts toward the longest start of it that both have. */
    private Map<Branch, List<Amount>> changesTo(Map<Holder, Amount> after) {
        Map<List<Object>, Holder> appeared = new HashMap<>();
        after.keySet().stream()
                .filter(holder -> !held.containsKey(holder) && !holder.field.isEmpty())
                .forEach(holder -> appeared.merge(
                        List.of(holder.kind, holder.field),
                        holder,
                        BinaryOperator.maxBy(comparingLong(each -> requireNonNull(after.get(each)).bytes))));
        Map<Holder, Amount> changes = new LinkedHashMap<>();
        held.forEach((holder, amount) -> changes.merge(
                // Which thread is nearest to a field changes from one moment to the next.
                after.containsKey(holder) ? holder : appeared.getOrDefault(List.of(holder.kind, holder.field), holder),
                new Amount(-amount.bytes, amount.paths, amount.notable),
                Amount::plus));
        Set<Branch> common = trunks(changes.keySet());
        common.retainAll(trunks(after.keySet()));
        after.forEach((holder, amount) -> changes.merge(holder, amount, Amount::plus));
        Map<Branch, List<Amount>> branches = new LinkedHashMap<>();
        changes.forEach((holder, change) -> {
            String path = holder.trunk();
            while (path.length() > holder.root.length() && !common.contains(new Branch(holder.kind, path))) {
                path = path.substring(
                        0, Math.max(holder.root.length(), Math.max(path.lastIndexOf('.'), path.lastIndexOf(" ->"))));
            }
            branches.computeIfAbsent(new Branch(holder.kind, path), _ -> new ArrayList<>())
                    .add(change);
        });
        return branches;
    }

    private static Set<Branch> trunks(Set<Holder> holders) {
        return holders.stream()
                .map(holder -> new Branch(holder.kind, holder.trunk()))
                .collect(toCollection(HashSet::new));
    }

    /** Memory counts toward its nearest root, so it seems to move when another comes nearer. */
    private static void addUnlessMoved(List<Finding> findings, MemoryKind kind, long bytes, List<String> paths) {
        findings.stream()
                .filter(other -> other.kind() == kind && Math.abs(other.bytes() + bytes) < Math.abs(bytes) / 1000)
                .findFirst()
                .ifPresentOrElse(
                        findings::remove, () -> findings.add(Finding.unheld(kind, bytes, paths, "", List.of())));
    }
}
