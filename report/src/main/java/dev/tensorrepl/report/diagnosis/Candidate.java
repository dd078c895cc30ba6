package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.report.Finding;
import java.util.function.Function;

/**
 * A finding of a process report whose paths and fixes, which cost searches, are yet to be worked out.
 *
 * @param isEstimate whether it may be larger than it seems, so that it is never too small for a report on one value
 * @param entry makes it, with or without fixes
 */
record Candidate(long bytes, boolean minor, boolean isEstimate, Function<Boolean, Finding> entry) {
    /** Anything smaller is in no entry. */
    static final long SMALLEST = 64 * Bytes.KIB;

    static final long NOTABLE = Bytes.MIB;
}
