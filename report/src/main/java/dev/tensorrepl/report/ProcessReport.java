package dev.tensorrepl.report;

import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.Root;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Who holds a process's memory, apart from its tensors. It refers to none of the program's objects.
 *
 * @param ledger empty where the system does not tell what is resident
 * @param findings the largest first
 * @param pieces all that roots hold, however small
 * @param unheld the bytes of each kind that no root was found for, the JVM's own among them
 * @param quiet whether nothing here is worth a reader's time
 * @param notes what a reader has to know of how it was made, in sentences
 */
public record ProcessReport(
        Optional<Ledger> ledger,
        List<Finding> findings,
        List<Piece> pieces,
        Map<MemoryKind, Long> unheld,
        boolean quiet,
        List<String> notes) {
    /** For a source that knows nothing of its process. */
    public static final ProcessReport NONE =
            new ProcessReport(Optional.empty(), List.of(), List.of(), Map.of(), true, List.of());

    /**
     * Memory of one kind that the same roots hold.
     *
     * @param paths the shortest to each part of it
     * @param needsClosing whether it stays when the roots let go
     * @param minor whether it is only the small Java objects of tensors, or the JDK's own
     */
    public record Piece(
            MemoryKind kind,
            long bytes,
            Set<Root> roots,
            List<ReferencePath> paths,
            boolean needsClosing,
            boolean minor) {

        /** Whether it is an open owner of native memory that could not be measured. */
        public boolean isOfUnknownSize() {
            return kind == MemoryKind.NATIVE && bytes == 0;
        }
    }

    public ProcessReport withNote(String note) {
        return new ProcessReport(
                ledger,
                findings,
                pieces,
                unheld,
                false,
                Stream.concat(notes.stream(), Stream.of(note)).toList());
    }

    public ProcessReport withFindings(List<Finding> some) {
        return new ProcessReport(ledger, some, pieces, unheld, quiet, notes);
    }

    public List<Finding> notable() {
        return findings.stream().filter(finding -> !finding.minor()).toList();
    }
}
