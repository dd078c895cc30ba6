package dev.tensorrepl.memory;

import dev.tensorrepl.memory.policy.Pool;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** PyTorch's counters: for each family and pool, the current value, the peak, and all that was added. */
final class Counters {
    private final Family blocks = new Family();
    private final Family blockBytes = new Family();
    private final Family requestedBytes = new Family();
    private final Family segments = new Family();
    private final Family segmentBytes = new Family();
    private final Family splits = new Family();
    private final Family splitBytes = new Family();

    long retries;
    long outOfMemory;
    long acquired;
    long released;

    private static class Counter {
        long current;
        long peak;
        long added;

        final void add(long amount) {
            current += amount;
            if (amount > 0) {
                added += amount;
                peak = Math.max(peak, current);
            }
        }
    }

    /** The total of two pools. */
    private static final class Family extends Counter {
        final Counter small = new Counter();
        final Counter large = new Counter();

        List<Counter> counters() {
            return List.of(small, large, this);
        }
    }

    void add(Stat stat, Pool pool, long amount) {
        if (amount != 0) {
            Family family = family(stat);
            (pool == Pool.SMALL ? family.small : family.large).add(amount);
            family.add(amount);
        }
    }

    long current(Stat stat) {
        return family(stat).current;
    }

    long peak(Stat stat) {
        return family(stat).peak;
    }

    void resetPeak(Stat stat) {
        family(stat).counters().forEach(counter -> counter.peak = counter.current);
    }

    /** Takes every current value back, so that what exists can be counted anew without counting as added twice. */
    void startRecount() {
        for (Stat stat : Stat.values()) {
            for (Counter counter : family(stat).counters()) {
                counter.added -= counter.current;
                counter.current = 0;
            }
        }
    }

    Map<String, Long> toMap() {
        Map<String, Long> map = new TreeMap<>();
        for (Stat stat : Stat.values()) {
            Family family = family(stat);
            Map.of("small_pool", family.small, "large_pool", family.large, "all", family)
                    .forEach((pool, counter) -> {
                        String prefix = stat.key() + "." + pool;
                        map.put(prefix + ".current", counter.current);
                        map.put(prefix + ".peak", counter.peak);
                        map.put(prefix + ".allocated", counter.added);
                        map.put(prefix + ".freed", counter.added - counter.current);
                    });
        }
        map.put("num_alloc_retries", retries);
        map.put("num_ooms", outOfMemory);
        map.put("num_device_alloc", acquired);
        map.put("num_device_free", released);
        return Collections.unmodifiableMap(map);
    }

    /**
     * No block waits for a stream here, so what PyTorch calls active is what is allocated. The compiler folds these
     * comparisons away, which it does not do with a switch.
     */
    private Family family(Stat stat) {
        if (stat == Stat.ALLOCATION || stat == Stat.ACTIVE) {
            return blocks;
        } else if (stat == Stat.ALLOCATED_BYTES || stat == Stat.ACTIVE_BYTES) {
            return blockBytes;
        } else if (stat == Stat.SEGMENT || stat == Stat.RESERVED_BYTES) {
            return stat == Stat.SEGMENT ? segments : segmentBytes;
        }
        return stat == Stat.REQUESTED_BYTES ? requestedBytes : stat == Stat.INACTIVE_SPLIT ? splits : splitBytes;
    }
}
