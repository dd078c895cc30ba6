package dev.tensorrepl.memory.policy;

import dev.tensorrepl.common.Bytes;

/** No cache: every buffer is whole pages from the source, and goes back as soon as it is found dead. */
record NoCachePolicy(long pageSize) implements Policy {
    @Override
    public String name() {
        return "none";
    }

    @Override
    public long blockSize(long request) {
        return Bytes.roundUp(request, pageSize);
    }

    @Override
    public boolean caches() {
        return false;
    }
}
