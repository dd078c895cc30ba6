package dev.tensorrepl.memory.policy;

import dev.tensorrepl.common.Bytes;

/** The rules of ArrayFire's default memory manager. */
record ArrayFirePolicy() implements Policy {
    private static final int MAX_BUFFERS = 1000;

    @Override
    public String name() {
        return "arrayfire";
    }

    @Override
    public long blockSize(long request) {
        return Bytes.roundUp(request, Bytes.KIB);
    }

    @Override
    public boolean dropsCache(long segments, long allocated, long limit) {
        return segments >= MAX_BUFFERS || allocated >= Math.max(limit / 4 * 3, limit - Bytes.GIB);
    }

    @Override
    public boolean imitatesReferenceCounting() {
        return true;
    }
}
