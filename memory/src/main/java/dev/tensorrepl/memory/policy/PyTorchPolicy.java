package dev.tensorrepl.memory.policy;

import static dev.tensorrepl.common.Bytes.MIB;

import dev.tensorrepl.common.Bytes;

/** The rules of PyTorch's CUDA caching allocator at its default settings. */
record PyTorchPolicy() implements Policy {
    private static final long STEP = 512;

    @Override
    public String name() {
        return "pytorch";
    }

    @Override
    public long blockSize(long request) {
        return Bytes.roundUp(request, STEP);
    }

    @Override
    public long segmentSize(long blockSize) {
        if (Pool.of(blockSize) == Pool.SMALL) {
            return 2 * MIB;
        }
        return blockSize < 10 * MIB ? 20 * MIB : Bytes.roundUp(blockSize, 2 * MIB);
    }

    @Override
    public boolean fits(long freeSize, long blockSize) {
        return true;
    }

    @Override
    public boolean splits(long freeSize, long blockSize) {
        long rest = freeSize - blockSize;
        return Pool.of(blockSize) == Pool.SMALL ? rest >= STEP : rest > MIB;
    }

    @Override
    public boolean lastFreedFirst(int bin) {
        return false;
    }

    @Override
    public boolean imitatesReferenceCounting() {
        return true;
    }
}
