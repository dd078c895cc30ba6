package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.RetainedSizes;
import dev.tensorrepl.holders.census.Share;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.ProcessReport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The findings for all that a search of the whole process found held, apart from tensors. */
public final class ProcessDiagnosis {
    /** For a program that has no allocator of ours. */
    public static final Capture NO_TENSORS =
            new Capture("cpu", Policy.named("none", 1), 0, List.of(), Map.of(), List.of(), List.of());

    private static final int MAX_ENTRIES = 200;

    private final HeapFindings heap;
    private final NativeFindings natives;
    private final JvmFindings jvm;
    private final CleanupFindings cleanup;
    private final boolean focused;

    /** @param host the tensors that count toward RSS */
    public ProcessDiagnosis(Capture host, Holders holders, NativeSizes sizes) {
        int focus = holders.search.focus();
        RetainedSizes weights = requireNonNull(holders.search.retainedSizes());
        Fixer fixer = new Fixer(host, holders, weights, sizes.all());
        Stream<Share> shares = weights.census().shares().stream();
        Stream<NativeSizes.Size> blocks = sizes.all().stream();
        if (focus != Heap.NULL) {
            Node start = holders.graph.nodeOf(focus);
            Set<Long> reached =
                    holders.graph.reachable(_ -> false, start == null ? List.of() : List.of(start), Set.of());
            shares = shares.filter(weights.sharesOf(focus)::contains);
            blocks = blocks.filter(size -> reached.contains(size.block().id));
        }
        List<Share> objects = shares.toList();
        Predicate<Share> dead = share -> CleanupFindings.covers(share, weights);
        heap = new HeapFindings(weights, holders.graph, objects.stream().filter(dead.negate()), fixer);
        cleanup = new CleanupFindings(weights, objects.stream().filter(dead), fixer);
        List<NativeSizes.Size> chosen = blocks.toList();
        natives = new NativeFindings(holders, sizes, chosen.stream().filter(size -> !JvmFindings.covers(size)), fixer);
        jvm = new JvmFindings(holders, chosen.stream().filter(JvmFindings::covers), fixer);
        focused = focus != Heap.NULL;
    }

    public List<ProcessReport.Piece> pieces() {
        return Stream.of(heap.pieces(), natives.pieces(), jvm.pieces(), cleanup.pieces())
                .flatMap(each -> each)
                .toList();
    }

    /** The findings, the largest first. Minor ones get fixes only in a report on everything. */
    public List<Finding> findings(Diagnosis.Scope scope) {
        List<Finding> entries = new ArrayList<>();
        Stream.of(heap.candidates(), natives.candidates(), jvm.candidates(), cleanup.candidates())
                .flatMap(each -> each)
                .filter(candidate -> candidate.bytes() >= Candidate.SMALLEST || (focused && candidate.isEstimate()))
                .sorted(comparingLong(candidate -> -candidate.bytes()))
                .limit(MAX_ENTRIES)
                .forEachOrdered(candidate -> {
                    boolean detailed = candidate.minor()
                            ? scope.detailed() > MAX_ENTRIES || focused
                            : entries.size() < scope.detailed();
                    entries.add(candidate.entry().apply(detailed && scope.withFixes()));
                });
        return entries;
    }
}
