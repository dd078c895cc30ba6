package dev.tensorrepl.memory.policy;

import static dev.tensorrepl.common.Bytes.MIB;

import dev.tensorrepl.common.Bytes;
import java.util.Collections;
import java.util.List;

/**
 * The rules of PyTorch's CUDA caching allocator.
 *
 * @param maxSplit blocks from this size on are not split
 * @param maxUnsplitRest such a block serves no request that leaves this much of it
 * @param largeSegment the size of a segment that requests under 10 MiB share, and of a large page that expands
 * @param divisions of each power of two from 1 MiB on, to which requests are rounded; 0 for none
 * @param olderSegmentsFirst how its newer versions break a tie
 */
public record PyTorchPolicy(
        long maxSplit,
        long maxUnsplitRest,
        long largeSegment,
        List<Integer> divisions,
        boolean expands,
        boolean olderSegmentsFirst)
        implements Policy {
    public static final int BANDS = 16;
    public static final PyTorchPolicy DEFAULT =
            new PyTorchPolicy(UNLIMITED, 20 * MIB, 20 * MIB, Collections.nCopies(BANDS, 0), false, false);

    private static final long STEP = 512;

    @Override
    public String name() {
        return "pytorch";
    }

    @Override
    public long blockSize(long request) {
        long power = Long.highestOneBit(request);
        int parts = divisions.get(Math.clamp(Long.numberOfTrailingZeros(power) - 20L, 0, BANDS - 1));
        return Bytes.roundUp(request, parts > 1 && request > STEP * parts ? power / parts : STEP);
    }

    @Override
    public long segmentSize(long blockSize) {
        if (Pool.of(blockSize) == Pool.SMALL) {
            return 2 * MIB;
        }
        return blockSize < 10 * MIB || expands ? largeSegment : Bytes.roundUp(blockSize, 2 * MIB);
    }

    @Override
    public boolean fits(long freeSize, long blockSize) {
        return blockSize < maxSplit ? freeSize < maxSplit : freeSize - blockSize < maxUnsplitRest;
    }

    @Override
    public boolean splits(long freeSize, long blockSize) {
        long rest = freeSize - blockSize;
        return (Pool.of(blockSize) == Pool.SMALL || expands) ? rest >= STEP : rest > MIB && blockSize < maxSplit;
    }

    @Override
    public boolean lastFreedFirst(int bin) {
        return false;
    }

    @Override
    public boolean imitatesReferenceCounting() {
        return true;
    }

    public PyTorchPolicy withOlderSegmentsFirst(boolean older) {
        return new PyTorchPolicy(maxSplit, maxUnsplitRest, largeSegment, divisions, expands, older);
    }

    public PyTorchPolicy withExpanding(boolean expanding) {
        return new PyTorchPolicy(maxSplit, maxUnsplitRest, largeSegment, divisions, expanding, olderSegmentsFirst);
    }
}
