package dev.tensorrepl.report;

import java.util.Locale;

/** Why a byte is reserved. Each has exactly one cause. */
public enum Cause {
    HELD,
    /** Held only by views that leave more than an eighth of it unseen. */
    PINNED_BY_VIEW,
    /** Held only as what autograd graphs saved for their backward pass. */
    AUTOGRAD_GRAPH,
    USER_LOCKED,
    /** Held by a library as a bare buffer, with no tensor on it. */
    WORKSPACE,
    /** The part of a block beyond what was asked for. */
    ROUNDING,
    /** In a wholly free segment. */
    REUSABLE,
    /** Free, in a segment that is partly in use. */
    TRAPPED;

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }
}
