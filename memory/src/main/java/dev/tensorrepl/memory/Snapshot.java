package dev.tensorrepl.memory;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An allocator's segments and blocks at one moment, oldest segment first. It keeps no buffer alive. */
public record Snapshot(String device, List<SegmentInfo> segments) {

    /** A segment, whose blocks are in address order and add up to its size. */
    public record SegmentInfo(long address, long size, Pool pool, List<BlockInfo> blocks) {
        public boolean isIdle() {
            return blocks.size() == 1 && blocks.getFirst().isFree();
        }
    }

    /**
     * A block.
     *
     * @param requested the bytes that were asked for; 0 when free
     * @param owned whether a buffer holds it
     * @param serial tells this allocation from others at the same address; later ones have higher numbers
     */
    public record BlockInfo(
            long address,
            long size,
            long requested,
            boolean owned,
            boolean userLocked,
            long serial,
            @Nullable Place madeAt,
            @Nullable Place lockedAt) {
        public boolean isFree() {
            return !owned && !userLocked;
        }
    }

    static Snapshot of(String device, List<Segment> segments) {
        List<SegmentInfo> infos = new ArrayList<>();
        for (Segment segment : segments) {
            List<BlockInfo> blocks = new ArrayList<>();
            for (Block block = segment.first; block != null; block = block.next) {
                blocks.add(describe(block));
            }
            infos.add(new SegmentInfo(segment.first.address, segment.size, segment.pool, blocks));
        }
        return new Snapshot(device, infos);
    }

    private static BlockInfo describe(Block block) {
        if (block.isFree()) {
            return new BlockInfo(block.address, block.size, 0, false, false, 0, null, null);
        }
        return new BlockInfo(
                block.address,
                block.size,
                block.requested,
                block.lease != null,
                block.userLocked,
                block.serial,
                block.madeAt,
                block.lockedAt);
    }

    /** The blocks that a buffer or a user lock holds. */
    public Stream<BlockInfo> allocatedBlocks() {
        return blocks().filter(block -> !block.isFree());
    }

    public Stream<BlockInfo> blocks() {
        return segments.stream().flatMap(segment -> segment.blocks().stream());
    }

    public long reserved() {
        return segments.stream().mapToLong(SegmentInfo::size).sum();
    }

    public long allocated() {
        return allocatedBlocks().mapToLong(BlockInfo::size).sum();
    }
}
