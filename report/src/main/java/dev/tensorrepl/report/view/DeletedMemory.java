package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.ProcessReport.Piece;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What becomes of the memory, tensors apart, that some roots had when they go. */
public final class DeletedMemory {
    private static final long NOTABLE = Bytes.MIB;

    /** The JVM's own use of the C heap changes by less. */
    private static final long CLEARLY_SHOWS = 32 * Bytes.MIB;

    private final List<Piece> freed = new ArrayList<>();
    private final List<Piece> lost = new ArrayList<>();
    private final List<Piece> held = new ArrayList<>();

    /** The pieces are all that the roots reached before they went. */
    public DeletedMemory(List<Piece> pieces, Predicate<Root> gone) {
        for (Piece piece : pieces) {
            (!piece.roots().stream().allMatch(gone) ? held : piece.needsClosing() ? lost : freed).add(piece);
        }
    }

    public boolean isNotable() {
        return Stream.of(freed, lost, held).anyMatch(DeletedMemory::isNotable);
    }

    /** The entries of a later report that have what other roots kept. */
    public List<Finding> stillHeld(ProcessReport after) {
        return after.notable().stream()
                .filter(entry -> held.stream()
                        .anyMatch(piece -> piece.kind() == entry.kind()
                                && piece.bytes() >= entry.bytes() / 16
                                && piece.roots().stream()
                                        .anyMatch(root -> entry.roots().stream()
                                                .anyMatch(other -> other.name().equals(root.name())))))
                .toList();
    }

    /** Libraries have their own ways to clean up, so what the C heap shows afterwards overrules what was expected. */
    public void check(ProcessReport before, ProcessReport after) {
        long unowned = after.unheld().getOrDefault(MemoryKind.NATIVE, 0L)
                - before.unheld().getOrDefault(MemoryKind.NATIVE, 0L);
        List<Piece> natives = Stream.concat(freed.stream(), lost.stream())
                .filter(piece -> piece.kind() == MemoryKind.NATIVE)
                .toList();
        // A library's pool keeps what it is given back, and then its bytes tell nothing.
        boolean pooled = after.pieces().stream()
                        .filter(piece -> piece.kind() == MemoryKind.NATIVE)
                        .mapToLong(Piece::bytes)
                        .sum()
                > before.pieces().stream()
                                .filter(piece -> piece.kind() == MemoryKind.NATIVE)
                                .mapToLong(Piece::bytes)
                                .sum()
                        - bytes(natives) / 2;
        if (bytes(natives) >= CLEARLY_SHOWS && !pooled) {
            freed.removeAll(natives);
            lost.removeAll(natives);
            (unowned > bytes(natives) / 2 ? lost : freed).addAll(natives);
        }
    }

    /** Sentences on what was freed and lost, each after a space. There may be none. */
    public String sentences() {
        return (isNotable(freed) ? " Freed " + WhyView.byKind(freed, Piece::kind, Piece::bytes) + "." : "")
                + (isNotable(lost)
                        ? " Lost until exit, since it was left unclosed: "
                                + WhyView.byKind(lost, Piece::kind, Piece::bytes) + "."
                        : "");
    }

    public Json json() {
        return new Json().with("freed", bytes(freed)).with("lost", bytes(lost));
    }

    private static boolean isNotable(List<Piece> pieces) {
        return bytes(pieces.stream().filter(piece -> !piece.minor()).toList()) >= NOTABLE
                || pieces.stream().anyMatch(Piece::isOfUnknownSize);
    }

    private static long bytes(List<Piece> pieces) {
        return pieces.stream().mapToLong(Piece::bytes).sum();
    }
}
