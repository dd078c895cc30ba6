package dev.tensorrepl.report;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * What the system or a driver says is in use, by owner. The last row is the remainder, so that they add up.
 *
 * @param total whose owner is the ledger's heading
 */
public record Ledger(Row total, List<Row> rows) {
    public static final String RSS = "rss";
    public static final String TENSORS = "tensors";
    public static final String CACHE = "cache";
    public static final String PINNED = "pinned";
    public static final String EMPTY_HEAP = "java_heap_free";
    public static final String C_HEAP = "c_heap";
    public static final String FREE_C_HEAP = "c_heap_free";
    public static final String TRAPPED_C_HEAP = "c_heap_trapped";
    public static final String REMAINDER = "remainder";

    /** An owner's bytes. A row that is {@code usual} is shown even when they are 0. */
    public record Row(String key, String owner, long bytes, String remark, boolean usual) {
        public Row(String owner, long bytes, String remark) {
            this(owner.toLowerCase(Locale.ROOT).replace(' ', '_'), owner, bytes, remark, true);
        }
    }

    public static Ledger withRemainder(Row total, List<Row> rows, String unmeasured) {
        Row remainder = new Row(REMAINDER, total.bytes() - sum(rows), "not measured: " + unmeasured);
        return new Ledger(
                total, Stream.concat(rows.stream(), Stream.of(remainder)).toList());
    }

    /** Returns whether its total is a process's RSS, which that of a heap dump is not. */
    public boolean isResident() {
        return total.key().equals(RSS);
    }

    public static long sum(List<Row> rows) {
        return rows.stream().mapToLong(Row::bytes).sum();
    }

    /** The bytes of the row with this key, or 0 if there is none. */
    public long bytes(String key) {
        return sum(rows.stream().filter(row -> row.key().equals(key)).toList());
    }
}
