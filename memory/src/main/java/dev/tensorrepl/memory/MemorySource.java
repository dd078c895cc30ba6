package dev.tensorrepl.memory;

/** Where segments come from. A source only hands out addresses; it knows nothing of caching. */
public interface MemorySource {
    /** The address that stands for a refusal. */
    long REFUSED = 0;

    /** Returns the address of {@code size} new bytes, or {@link #REFUSED}. */
    long acquire(long size);

    /** Gives a whole segment back. */
    void release(long address, long size);

    /**
     * Changes a segment's size more cheaply than a release and an acquire would. The contents do not matter.
     *
     * @return the segment's address, which may have changed, or {@link #REFUSED} with the segment untouched
     */
    default long resize(long address, long size, long newSize) {
        return REFUSED;
    }

    /** The unit in which this source hands out memory: a power of two. */
    long pageSize();

    /** The bytes that the device has in all. */
    long total();

    /** The bytes that the device could give now. Other processes may change that at any moment. */
    long available();
}
