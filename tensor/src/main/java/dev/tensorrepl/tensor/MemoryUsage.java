package dev.tensorrepl.tensor;

import dev.tensorrepl.common.Bytes;

/** A device's memory as its driver or operating system sees it, which includes other processes. */
public final class MemoryUsage {
    private final long free;
    private final long total;

    MemoryUsage(long free, long total) {
        this.free = free;
        this.total = total;
    }

    /** The bytes that the device could still give. The allocator's cache is not part of this. */
    public long free() {
        return free;
    }

    /** The bytes that the device has in all. On the host, a cgroup's limit counts if it is lower. */
    public long total() {
        return total;
    }

    @Override
    public String toString() {
        return Bytes.format(free) + " free of " + Bytes.format(total);
    }
}
