package dev.tensorrepl.memory;

import dev.tensorrepl.common.Bytes;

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

    /** What happened, in one line. */
    public String describe() {
        String start = device + " is out of memory: cannot allocate " + Bytes.format(requested);
        if (needed > requested + requested / 8 && requested <= room()) {
            start += ", which needs a new segment of " + Bytes.format(needed);
        }
        String held = Bytes.format(allocated) + " is allocated";
        if (isFragmentation()) {
            held += ", " + Bytes.format(trapped()) + " is free but fragmented,";
        }
        return start + "; " + held
                + (hitLimit()
                        ? " and the limit is " + Bytes.format(limit)
                        : " and the device can give " + Bytes.format(available) + " more");
    }
}
