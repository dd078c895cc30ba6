package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.report.Finding;
import java.util.function.Function;

/**
 * A finding of a process report whose paths and fixes, which cost searches, are yet to be worked out.
 *
 * @param entry makes it, with or without fixes
 */
record Candidate(long bytes, boolean minor, Function<Boolean, Finding> entry) {
    /** Anything smaller is in no entry. */
    static final long SMALLEST = 64 * Bytes.KIB;

    static final long NOTABLE = Bytes.MIB;
}
