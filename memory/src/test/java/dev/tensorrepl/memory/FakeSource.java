package dev.tensorrepl.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.gc.GcScheduler;
import dev.tensorrepl.memory.policy.Policy;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;

/** Hands out addresses with no memory behind them, and checks that they come back whole and once. */
final class FakeSource implements MemorySource {
    final NavigableMap<Long, Long> segments = new ConcurrentSkipListMap<>();
    private final long capacity;
    private final long pageSize;
    private long next = 1L << 40;

    FakeSource(long capacity) {
        this(capacity, 4096);
    }

    FakeSource(long capacity, long pageSize) {
        this.pageSize = pageSize;
        this.capacity = capacity;
    }

    Allocator allocator(String policy, long limit) {
        return new Allocator("fake", this, Policy.named(policy, pageSize()), new GcScheduler(), limit);
    }

    @Override
    public long acquire(long size) {
        if (size > available()) {
            return REFUSED;
        }
        long address = next;
        next += Bytes.roundUp(size, pageSize());
        segments.put(address, size);
        return address;
    }

    @Override
    public void release(long address, long size) {
        assertThat(segments.remove(address)).isEqualTo(size);
    }

    @Override
    public long resize(long address, long size, long newSize) {
        if (newSize - size > available()) {
            return REFUSED;
        }
        release(address, size);
        return acquire(newSize);
    }

    @Override
    public long pageSize() {
        return pageSize;
    }

    @Override
    public long total() {
        return capacity;
    }

    @Override
    public long available() {
        return capacity - segments.values().stream().mapToLong(Long::longValue).sum();
    }
}
