package dev.tensorrepl.memory.policy;

import java.util.List;

/** The size rules of an allocator. Unless a policy says otherwise, each block is a segment and reuse is exact. */
public interface Policy {
    /** The names that {@link #named} accepts. */
    List<String> NAMES = List.of("default", "pytorch", "arrayfire", "none");

    /** The most bins that a policy may use. */
    int BINS = 4;

    /** The cap of a cache that has none. */
    long UNLIMITED = Long.MAX_VALUE;

    /** The policy with this name, for a source with this page size. */
    static Policy named(String name, long pageSize) {
        return switch (name) {
            case "default" -> new DefaultPolicy(pageSize);
            case "pytorch" -> PyTorchPolicy.DEFAULT;
            case "arrayfire" -> new ArrayFirePolicy();
            case "none" -> new NoCachePolicy(pageSize);
            default ->
                throw new IllegalArgumentException(
                        "there is no allocator '" + name + "'; choose from " + String.join(", ", NAMES));
        };
    }

    String name();

    /** The size of the block that serves a request. */
    long blockSize(long request);

    /** Blocks share a segment only within one bin. A bin must lie within one {@link Pool}. */
    default int bin(long blockSize) {
        return Pool.of(blockSize) == Pool.SMALL ? 0 : 1;
    }

    /** The size of a new segment for a block that the cache cannot serve. */
    default long segmentSize(long blockSize) {
        return blockSize;
    }

    /** Whether a free block, which is at least as large, may serve. */
    default boolean fits(long freeSize, long blockSize) {
        return freeSize == blockSize;
    }

    /** Whether the rest of a free block that serves becomes a block of its own. */
    default boolean splits(long freeSize, long blockSize) {
        return false;
    }

    /** Whether a free segment of another size is worth resizing instead of getting a new one. */
    default boolean resizes(long freeSize, long blockSize) {
        return false;
    }

    /** Among free blocks of one size, whether the one freed last goes first. Otherwise the lowest address does. */
    default boolean lastFreedFirst(int bin) {
        return true;
    }

    /** Among those that go by address, whether the ones in an older segment go first. */
    default boolean olderSegmentsFirst() {
        return false;
    }

    /** Whether each bin is one range of addresses, in which pages of {@link #segmentSize} are mapped as needed. */
    default boolean expands() {
        return false;
    }

    /** Whether a freed block may wait unmerged for a request of its size. That changes which block serves which. */
    default boolean keepsSpares() {
        return false;
    }

    /** Whether a wholly free segment stays in the cache. */
    default boolean caches() {
        return true;
    }

    /** Whether the whole cache is dropped before the next lookup. */
    default boolean dropsCache(long segments, long allocated, long limit) {
        return false;
    }

    /** How many bytes of free segments may stay, on a device with this default limit, unless the user says otherwise. */
    default long defaultCacheLimit(long limit) {
        return UNLIMITED;
    }

    /** How many bytes of free segments may stay while a new segment is added, since none of them could serve. */
    default long cacheWhileGrowing(long allocated) {
        return UNLIMITED;
    }

    /** Whether this imitates a library that counts references, so that dead buffers must be found promptly. */
    default boolean imitatesReferenceCounting() {
        return false;
    }
}
