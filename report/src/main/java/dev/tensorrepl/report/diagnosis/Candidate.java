package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.report.ProcessReport;
import java.util.function.Function;

/**
 * An entry of a process report whose paths and fixes, which cost searches, are yet to be worked out.
 *
 * @param entry makes it, with or without fixes
 */
record Candidate(long bytes, boolean minor, Function<Boolean, ProcessReport.Entry> entry) {
    /** Anything smaller is in no entry. */
    static final long SMALLEST = 64 * Bytes.KIB;

    static final long NOTABLE = Bytes.MIB;
}
