package dev.tensorrepl.memory.policy;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.KIB;
import static dev.tensorrepl.common.Bytes.MIB;

import dev.tensorrepl.common.Bytes;

/**
 * Keeps reserved memory close to what is in use. A large buffer has a segment of its own, and a small one shares only
 * with others of about its size, so a survivor never pins much.
 *
 * <p>On an accelerator it gives nothing back unasked, because each release there waits for the whole device.
 */
record DefaultPolicy(long pageSize) implements Policy {
    private static final long CACHE_LINE = 64;
    private static final long ACCELERATOR_ALIGNMENT = 256;
    private static final int LARGE_BIN = 3;

    @Override
    public String name() {
        return "default";
    }

    @Override
    public long blockSize(long request) {
        return Bytes.roundUp(
                request,
                Pool.of(request) == Pool.LARGE ? pageSize : isForAccelerator() ? ACCELERATOR_ALIGNMENT : CACHE_LINE);
    }

    @Override
    public int bin(long blockSize) {
        if (Pool.of(blockSize) == Pool.LARGE) {
            return LARGE_BIN;
        }
        return blockSize <= 4 * KIB ? 0 : blockSize <= 64 * KIB ? 1 : 2;
    }

    @Override
    public long segmentSize(long blockSize) {
        long room = switch (bin(blockSize)) {
            case 0 -> 128 * KIB;
            case 1 -> 512 * KIB;
            case 2 -> 2 * MIB;
            default -> blockSize;
        };
        // A whole number of blocks, so that many tensors of one size leave no gaps.
        return Bytes.roundUp(room / blockSize * blockSize, pageSize);
    }

    @Override
    public boolean fits(long freeSize, long blockSize) {
        // A segment of an accelerator cannot be resized, and a new one is dear, so one that is a little larger serves.
        return freeSize - blockSize <= (isForAccelerator() ? blockSize / 8 : 0) || Pool.of(blockSize) == Pool.SMALL;
    }

    @Override
    public boolean splits(long freeSize, long blockSize) {
        return freeSize > blockSize && Pool.of(blockSize) == Pool.SMALL;
    }

    @Override
    public boolean resizes(long freeSize, long blockSize) {
        return !isForAccelerator()
                && Pool.of(blockSize) == Pool.LARGE
                && Math.abs(freeSize - blockSize) <= blockSize / 8;
    }

    @Override
    public boolean lastFreedFirst(int bin) {
        // Small blocks crowd toward low addresses, which lets the other segments empty.
        return bin == LARGE_BIN;
    }

    @Override
    public boolean keepsSpares() {
        return true;
    }

    @Override
    public long defaultCacheLimit(long limit) {
        return isForAccelerator() ? UNLIMITED : Math.max(GIB, limit / 4);
    }

    @Override
    public long cacheWhileGrowing(long allocated) {
        return isForAccelerator() ? UNLIMITED : Math.max(512 * MIB, allocated);
    }

    /** Only the drivers of accelerators hand memory out in such large pieces. */
    private boolean isForAccelerator() {
        return pageSize >= 2 * MIB;
    }
}
