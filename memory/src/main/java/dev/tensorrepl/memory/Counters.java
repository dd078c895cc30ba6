package dev.tensorrepl.memory;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** PyTorch's counters: for each family and pool, the current value, the peak, and all that was added. */
@SuppressWarnings("EnumOrdinal") // Flat arrays keep the cached path short.
final class Counters {
    private static final List<String> POOL_KEYS = List.of("small_pool", "large_pool", "all");
    private static final int COLUMNS = 3;
    private static final int ALL = 2;

    private final long[] current = new long[Stat.values().length * COLUMNS];
    private final long[] peak = new long[current.length];
    private final long[] added = new long[current.length];

    long retries;
    long outOfMemory;
    long acquired;
    long released;

    void add(Stat stat, Pool pool, long amount) {
        int row = row(stat);
        add(row + pool.ordinal(), amount);
        add(row + ALL, amount);
    }

    long current(Stat stat) {
        return current[row(stat) + ALL];
    }

    long peak(Stat stat) {
        return peak[row(stat) + ALL];
    }

    void resetPeak(Stat stat) {
        int row = row(stat);
        System.arraycopy(current, row, peak, row, COLUMNS);
    }

    /** Takes every current value back, so that what exists can be counted anew without counting as added twice. */
    void startRecount() {
        for (int i = 0; i < current.length; i++) {
            added[i] -= current[i];
            current[i] = 0;
        }
    }

    Map<String, Long> toMap() {
        Map<String, Long> map = new TreeMap<>();
        for (Stat stat : Stat.values()) {
            for (int column = 0; column < COLUMNS; column++) {
                int i = row(stat) + column;
                String prefix = stat.key() + "." + POOL_KEYS.get(column);
                map.put(prefix + ".current", current[i]);
                map.put(prefix + ".peak", peak[i]);
                map.put(prefix + ".allocated", added[i]);
                map.put(prefix + ".freed", added[i] - current[i]);
            }
        }
        map.put("num_alloc_retries", retries);
        map.put("num_ooms", outOfMemory);
        map.put("num_device_alloc", acquired);
        map.put("num_device_free", released);
        return Collections.unmodifiableMap(map);
    }

    /** No block waits for a stream here, so what PyTorch calls active is what is allocated. */
    private static int row(Stat stat) {
        Stat counted = stat == Stat.ACTIVE ? Stat.ALLOCATION : stat == Stat.ACTIVE_BYTES ? Stat.ALLOCATED_BYTES : stat;
        return counted.ordinal() * COLUMNS;
    }

    private void add(int i, long amount) {
        current[i] += amount;
        if (amount > 0) {
            added[i] += amount;
            peak[i] = Math.max(peak[i], current[i]);
        }
    }
}
