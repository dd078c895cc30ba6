package dev.tensorrepl.memory;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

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
     */
    public record BlockInfo(long address, long size, long requested, boolean owned, boolean userLocked) {
        public boolean isFree() {
            return !owned && !userLocked;
        }
    }

    static Snapshot of(String device, List<Segment> segments) {
        List<SegmentInfo> infos = new ArrayList<>();
        for (Segment segment : segments) {
            List<BlockInfo> blocks = new ArrayList<>();
            for (Block block = segment.first; block != null; block = block.next) {
                long requested = block.isFree() ? 0 : block.requested;
                blocks.add(new BlockInfo(block.address, block.size, requested, block.lease != null, block.userLocked));
            }
            infos.add(new SegmentInfo(segment.first.address, segment.size, segment.pool, blocks));
        }
        return new Snapshot(device, infos);
    }

    public Stream<BlockInfo> blocks() {
        return segments.stream().flatMap(segment -> segment.blocks().stream());
    }

    public long reserved() {
        return segments.stream().mapToLong(SegmentInfo::size).sum();
    }

    public long allocated() {
        return blocks().filter(block -> !block.isFree())
                .mapToLong(BlockInfo::size)
                .sum();
    }
}
