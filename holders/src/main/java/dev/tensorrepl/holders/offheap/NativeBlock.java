package dev.tensorrepl.holders.offheap;

import java.util.List;

/** Memory outside the Java heap that is freed as one. It refers to none of the program's objects. */
public final class NativeBlock {
    public enum Kind {
        DIRECT_BUFFER,
        MAPPED_FILE,
        ARENA,
        /** A library's. */
        NATIVE
    }

    /** What frees it. */
    public enum Lifetime {
        /** The collector, once nothing refers to it. */
        COLLECTED,
        /** Only a call. Dropped without that, it is lost. */
        CLOSED,
        /** The library, whose pool it is. */
        POOL
    }

    /** Its address is 0 where that is not known. */
    public record Range(long address, long size) {}

    /**
     * What is the same for all blocks of one sort.
     *
     * @param noun such as {@code Arrow buffer}
     * @param pool what may keep the bytes after they were freed, or nothing
     */
    public record Sort(Kind kind, String noun, Lifetime lifetime, String pool) {}

    /** Below 0, apart from the numbers of other targets. */
    public final long id;

    public final Sort sort;
    public final List<Range> ranges;

    NativeBlock(long id, Sort sort, List<Range> ranges) {
        this.id = id;
        this.sort = sort;
        this.ranges = ranges;
    }

    public long size() {
        return ranges.stream().mapToLong(Range::size).sum();
    }
}
