package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.holders.heap.AddressRange;
import java.util.List;

/** Memory outside the Java heap that is freed as one. It refers to none of the program's objects. */
public final class NativeBlock {
    public enum Kind {
        DIRECT_BUFFER,
        MAPPED_FILE,
        ARENA,
        THREADS,
        METASPACE,
        /** A library has allocated it. */
        NATIVE
    }

    /** What frees it. */
    public enum Lifetime {
        /** The collector does, once nothing refers to it. */
        COLLECTED,
        /** Only a call does. A block that is dropped without it is lost. */
        CLOSED,
        /** The end of its thread does. */
        THREAD,
        /** The library does, since the block is part of its pool. */
        POOL
    }

    /**
     * What is the same for all blocks of one sort.
     *
     * @param noun such as {@code Arrow buffer}
     * @param pool what may keep the bytes after they were freed, or nothing
     */
    public record Sort(Kind kind, String noun, Lifetime lifetime, String pool) {}

    /** This is negative, so that it differs from the number of any other target. */
    public final long id;

    public final Sort sort;
    public final List<AddressRange> ranges;

    NativeBlock(long id, Sort sort, List<AddressRange> ranges) {
        this.id = id;
        this.sort = sort;
        this.ranges = ranges;
    }

    public long size() {
        return ranges.stream().mapToLong(AddressRange::size).sum();
    }
}
