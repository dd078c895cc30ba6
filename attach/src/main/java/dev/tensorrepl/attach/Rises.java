package dev.tensorrepl.attach;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.ProcessDifference;
import java.util.ArrayList;
import java.util.List;

/** An earlier moment of another JVM, and what has risen since. It keeps only text and numbers. */
public final class Rises {
    static final String NO_OWNER = "no owner";

    /** A busy server's own queues and pools come and go by less. */
    static final long LEAST = 256 * Bytes.KIB;

    private final ProcessDifference start;
    private final long total;
    private final boolean hasHolders;

    public Rises(JvmReport earlier) {
        this.start = new ProcessDifference(earlier.process());
        this.total = earlier.total();
        this.hasHolders = earlier.heap().isPresent();
    }

    /**
     * Adds the growth to a later report.
     *
     * @param unowned the lines whose unfreed memory no object has
     */
    public JvmReport addTo(JvmReport later, String span, List<Peak.Part> unowned) {
        boolean comparable = hasHolders == later.heap().isPresent();
        List<Finding> rises = new ArrayList<>();
        long rest = 0;
        for (Finding change : comparable ? start.to(later.process(), LEAST) : List.<Finding>of()) {
            if (change.kind() == MemoryKind.NATIVE && change.paths().isEmpty()) {
                rest = change.bytes();
            } else if (change.bytes() > 0) {
                rises.add(described(change, later.process()));
            }
        }
        // What a library maps by itself passes no malloc, and shows only in RSS.
        long allocated = Capture.size(unowned);
        if (allocated >= LEAST || rest > 0) {
            boolean traced = allocated >= rest / 2;
            rises.add(Finding.unheld(
                    MemoryKind.NATIVE,
                    traced ? allocated : rest,
                    List.of(hasHolders && comparable ? NO_OWNER : "native memory"),
                    traced ? "allocated with malloc, and not freed" : "an estimate, from RSS",
                    unowned));
        }
        rises.sort(comparingLong(rise -> -rise.bytes()));
        JvmReport grown = later.with(new JvmReport.Growth(span, later.total() - total, rises, LEAST));
        return comparable
                ? grown
                : grown.withNote("Only one of the two moments has a dump, so holders cannot be compared.");
    }

    /** Takes the description, the lines and the fix from the finding at the same path. */
    private static Finding described(Finding change, ProcessReport now) {
        if (change.paths().isEmpty()) {
            return Finding.unheld(change.kind(), change.bytes(), change.kind().title, "an estimate");
        }
        String path = change.paths().getFirst();
        boolean dead = path.startsWith("garbage");
        return now.findings().stream()
                .filter(finding -> dead
                        ? finding.kind() == MemoryKind.AWAITING_CLEANUP
                                && finding.remark().contains("native")
                        : finding.kind() == change.kind()
                                && finding.paths().stream().anyMatch(each -> isAlike(each, path)))
                .findFirst()
                .map(finding -> new Finding(
                        finding.kind(),
                        change.bytes(),
                        change.bytes(),
                        dead ? finding.paths() : change.paths(),
                        finding.roots(),
                        "now " + Bytes.format(finding.bytes()) + ", " + finding.remark(),
                        finding.made().stream()
                                .map(line -> new Peak.Part(
                                        line.madeAt(),
                                        (long) ((double) line.size() * change.bytes() / finding.bytes()),
                                        line.buffers()))
                                .toList(),
                        finding.fixes(),
                        false))
                .orElse(Finding.unheld(change.kind(), change.bytes(), change.paths(), change.kind().title, List.of()));
    }

    private static boolean isAlike(String one, String other) {
        return one.replaceAll("\\[[^]]*]", "").equals(other.replaceAll("\\[[^]]*]", ""));
    }
}
