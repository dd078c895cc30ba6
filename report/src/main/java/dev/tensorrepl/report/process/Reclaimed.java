package dev.tensorrepl.report.process;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.report.ProcessReport;

/** The native memory that a report's own collection freed. No search can find it afterwards, yet it may be the answer. */
public record Reclaimed(long bytes) {
    /** The JVM's compiler may free nearly this much at any moment. */
    private static final long WORTH_A_NOTE = 48 * Bytes.MIB;

    /** The fall from what {@link CHeap#inUse} said before the collection. */
    public static Reclaimed since(long earlier) {
        return new Reclaimed(earlier - CHeap.inUse());
    }

    public boolean isMuch() {
        return bytes >= WORTH_A_NOTE;
    }

    public ProcessReport addTo(ProcessReport report) {
        return isMuch()
                ? report.withNote("About " + Bytes.format(bytes) + " of native memory had been dropped, and was waiting"
                        + " for a garbage collection. Looking freed it. Native memory does not fill the Java heap, so"
                        + " close or reuse its owners.")
                : report;
    }
}
