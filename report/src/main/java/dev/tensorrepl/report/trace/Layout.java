package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.policy.Pool;
import java.util.List;
import java.util.stream.Stream;

/** The segments of a device at one end of a trace, in the order of their addresses. */
public record Layout(List<Segment> segments) {
    /** Beyond any device, and small enough that sums cannot overflow. */
    public static final long MAX_SIZE = 1L << 52;

    public static final long MAX_ADDRESS = 1L << 60;

    /** A segment, or a run of mapped pages of one that expands, with only those of its blocks that are in use. */
    public record Segment(long address, long size, int stream, Pool pool, boolean expands, List<Block> blocks) {
        long end() {
            return address + size;
        }

        Segment with(long from, long to, List<Block> inUse) {
            return new Segment(from, to - from, stream, pool, expands, inUse);
        }
    }

    /**
     * A block in use.
     *
     * @param size 0 where only its request is known
     * @param room the bytes up to the next address that was in use while this was
     * @param alive false if it only waits for another stream
     */
    public record Block(long address, long size, long room, long requested, boolean alive, Line place) {}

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
