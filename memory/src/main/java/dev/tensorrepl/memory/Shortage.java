package dev.tensorrepl.memory;

import dev.tensorrepl.common.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A request that could not be served, after dead buffers were collected and the cache was released.
 *
 * @param needed the size of the segment that the request called for
 * @param available what the device itself could still give
 */
public record Shortage(
        String device, long requested, long needed, long allocated, long reserved, long limit, long available) {

    /** Whether the allocator's limit refused what the device could give. */
    public boolean hitLimit() {
        return needed > limit - reserved && needed <= available;
    }

    /** The free bytes that cannot be released, because their segments are partly in use. */
    long trapped() {
        return reserved - allocated;
    }

    /** The bytes that new segments could still take. */
    long room() {
        return Math.max(0, Math.min(limit - reserved, available));
    }

    /** Whether there are enough free bytes, only not in one piece. */
    public boolean isFragmentation() {
        return trapped() > 0 && requested > room() && requested <= room() + trapped();
    }

    /** A shortage, with the line whose request it was. */
    public record At(Shortage shortage, @Nullable Place place) {}

    /** What happened, in one line. */
    public String describe() {
        return request() + "; " + state();
    }

    /** Describes what was asked for. */
    public String request() {
        return device + " is out of memory: cannot allocate " + Bytes.format(requested);
    }

    /** Why there was no room for it. */
    public String state() {
        return (needed > requested + requested / 8 && requested <= room()
                        ? "A new segment of " + Bytes.format(needed) + " is needed, but "
                        : "")
                + Bytes.format(allocated) + " is allocated"
                + (isFragmentation() ? ", " + Bytes.format(trapped()) + " is free but fragmented," : "")
                + (hitLimit()
                        ? " and the limit is " + Bytes.format(limit)
                        : " and the device can give " + Bytes.format(available) + " more");
    }
}
