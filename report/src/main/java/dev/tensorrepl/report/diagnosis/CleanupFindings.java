package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.RetainedSizes;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.census.Share;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The Java objects that are dead, and that only the finalizer's queue still keeps. */
final class CleanupFindings {
    private final RetainedSizes weights;
    private final Fixer fixer;
    private final List<Share> shares;

    CleanupFindings(RetainedSizes weights, Stream<Share> shares, Fixer fixer) {
        this.weights = weights;
        this.fixer = fixer;
        this.shares = shares.toList();
    }

    static boolean covers(Share share, RetainedSizes weights) {
        Set<Root> roots = weights.rootsOf(share);
        return roots.size() == 1 && roots.iterator().next().kind() == Root.Kind.FINALIZER_QUEUE;
    }

    Stream<ProcessReport.Piece> pieces() {
        return shares.stream()
                .limit(1)
                .map(weights::rootsOf)
                .map(roots -> new ProcessReport.Piece(
                        MemoryKind.AWAITING_CLEANUP,
                        bytes(),
                        roots,
                        List.of(new ReferencePath(roots.iterator().next())),
                        false,
                        false));
    }

    Stream<Candidate> candidates() {
        boolean minor = bytes() < Candidate.NOTABLE;
        return pieces().map(piece -> new Candidate(bytes(), minor, false, withFixes -> entry(piece, minor, withFixes)));
    }

    private Finding entry(ProcessReport.Piece piece, boolean minor, boolean withFixes) {
        Root queue = piece.paths().getFirst().root();
        FixSimulation simulation = fixer.start();
        simulation.drop(queue);
        return new Finding(
                piece.kind(),
                piece.bytes(),
                piece.bytes(),
                List.of("awaiting cleanup"),
                piece.roots(),
                queue.remark(),
                List.of(),
                withFixes
                        ? fixer.ifItFrees(simulation, Fix.Loss.NOTHING, _ -> 1).stream()
                                .toList()
                        : List.of(),
                minor);
    }

    private long bytes() {
        return shares.stream().mapToLong(Share::bytes).sum();
    }
}
