package dev.tensorrepl.report;

import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Place;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Who holds a process's memory, apart from its tensors. It refers to none of the program's objects.
 *
 * @param ledger empty where the system does not tell what is resident
 * @param entries the largest first
 * @param pieces all that roots hold, however small
 * @param unheld the bytes of each kind that no root was found for, the JVM's own among them
 * @param quiet whether nothing here is worth a reader's time
 * @param notes what a reader has to know of how it was made, in sentences
 */
public record ProcessReport(
        Optional<Ledger> ledger,
        List<Entry> entries,
        List<Piece> pieces,
        Map<MemoryKind, Long> unheld,
        boolean quiet,
        List<String> notes) {
    /**
     * Memory of one kind, with the same roots and like paths.
     *
     * @param resident the part that counts toward RSS
     * @param paths those that hold it, or else a few words on why there is none
     * @param fixes the gentlest first; empty if there is none, or none was asked for
     * @param minor whether it is too small to show unasked
     */
    public record Entry(
            MemoryKind kind,
            long bytes,
            long resident,
            List<String> paths,
            Set<Root> roots,
            String remark,
            List<Fix> fixes,
            List<Growth> grewIn,
            boolean minor) {}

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
            boolean minor) {}

    /** By how much the C heap grew while some code ran. */
    public record Growth(Place place, long bytes) {}

    public ProcessReport withNote(String note) {
        return new ProcessReport(
                ledger,
                entries,
                pieces,
                unheld,
                false,
                Stream.concat(notes.stream(), Stream.of(note)).toList());
    }

    public ProcessReport withEntries(List<Entry> some) {
        return new ProcessReport(ledger, some, pieces, unheld, quiet, notes);
    }

    public List<Entry> notable() {
        return entries.stream().filter(entry -> !entry.minor()).toList();
    }
}
