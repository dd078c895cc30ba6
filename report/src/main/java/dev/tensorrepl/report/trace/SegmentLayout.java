package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.policy.Pool;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The segments of a device at one end of a trace, in the order of their addresses. */
public record SegmentLayout(List<Segment> segments) {
    /** Beyond any device, and small enough that sums cannot overflow. */
    public static final long MAX_SIZE = 1L << 52;

    /** Addresses with the top bit set are negative here, which keeps their order. */
    public static final long MAX_ADDRESS = Long.MAX_VALUE - 2 * MAX_SIZE;

    /**
     * A segment, or a run of mapped pages of one that expands, with only those of its blocks that are in use.
     *
     * @param privatePool such as {@code (0, 1)}; empty for the pool that all requests share
     */
    public record Segment(
            long address, long size, int stream, Pool pool, String privatePool, boolean expands, List<Block> blocks) {
        public long free() {
            return size - blocks.stream().mapToLong(Block::size).sum();
        }

        /** What emptying the cache returns of it, where pages that expand have this size. */
        long releasable(long page) {
            if (!privatePool.isEmpty() || !expands) {
                return privatePool.isEmpty() && blocks.isEmpty() ? size : 0;
            }
            long pages = 0;
            long free = 0;
            for (Block block : blocks) {
                pages += Math.max(0, (block.address - address) / page - Math.ceilDiv(free, page));
                free = block.address + block.size - address;
            }
            return page * (pages + Math.max(0, size / page - Math.ceilDiv(free, page)));
        }

        long end() {
            return address + size;
        }

        Segment with(long from, long to, List<Block> inUse) {
            return new Segment(from, to - from, stream, pool, privatePool, expands, inUse);
        }
    }

    /**
     * A block in use.
     *
     * @param size 0 where only its request is known
     * @param room the bytes up to the next address that was in use while this was
     * @param alive false if it only waits for another stream
     */
    public record Block(long address, long size, long room, long requested, boolean alive, Line place) {
        /** Whether an event of this size can be its own. Some versions record the size of the whole block. */
        boolean canBe(long eventSize) {
            return eventSize >= requested && eventSize <= size;
        }
    }

    /** The segments that only one CUDA graph or {@code MemPool} may use. */
    public record PrivatePool(String id, long reserved, long free) {}

    /** The one with most bytes free comes first. */
    public List<PrivatePool> privatePools() {
        return segments.stream()
                .filter(segment -> !segment.privatePool.isEmpty())
                .collect(Collectors.toMap(
                        Segment::privatePool,
                        segment -> new PrivatePool(segment.privatePool, segment.size, segment.free()),
                        (a, b) -> new PrivatePool(a.id, a.reserved + b.reserved, a.free + b.free),
                        TreeMap::new))
                .values()
                .stream()
                .sorted(Comparator.comparingLong(pool -> -pool.free))
                .toList();
    }

    public long reserved() {
        return segments.stream().mapToLong(Segment::size).sum();
    }

    public long requested() {
        return alive().mapToLong(Block::requested).sum();
    }

    public Stream<Block> alive() {
        return segments.stream().flatMap(segment -> segment.blocks.stream()).filter(Block::alive);
    }
}
