package dev.tensorrepl.memory;

import dev.tensorrepl.memory.context.Role;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the peak of allocated bytes from some moment on. Only its allocator touches it, under its lock.
 *
 * <p>A new peak copies nothing. The blocks that were allocated at it are those with a serial number up to its own, so
 * only the ones that are freed later need a note. One that the collector finds may have been dead at the peak already,
 * unless it has survived a full collection since.
 */
public final class PeakWatch {
    private record Key(@Nullable Place madeAt, Role role) {}

    private Map<Key, Peak.Part> freed = new HashMap<>();
    private long bytes;
    private long serial;
    private @Nullable Place at;
    private long doubtful;
    /** Whether all blocks of the peak that are still there are known to have been alive at it. */
    private boolean certain;
    /** The most bytes that are known to have been alive at once, apart from this peak. */
    private long floor;

    /** The time that full collections may still take in order to make a new peak exact. */
    long budgetNanos;

    /** The last request that failed since the peak was reached. */
    Shortage.@Nullable At failure;

    /** Another watch, which is told all that this one is. */
    @Nullable
    PeakWatch next;

    PeakWatch(Duration budget) {
        this.budgetNanos = budget.toNanos();
    }

    void add(PeakWatch other) {
        other.next = next;
        next = other;
    }

    void remove(PeakWatch other) {
        if (other.equals(next)) {
            next = other.next;
        } else if (next != null) {
            next.remove(other);
        }
    }

    /** Starts again from a moment just after a collection. */
    void reset(long allocated, long lastSerial) {
        floor = allocated;
        raise(allocated, lastSerial, null, true);
    }

    boolean wantsCollection(long allocatedThen) {
        return budgetNanos > 0 && allocatedThen > bytes;
    }

    /** @param exact whether none of the allocated bytes can be dead */
    void allocated(Block block, long allocated, boolean exact) {
        if (next != null) {
            next.allocated(block, allocated, exact);
        }
        if (exact) {
            floor = Math.max(floor, allocated);
        }
        if (certain) {
            floor = Math.max(floor, bytes - doubtful);
        }
        if (allocated > bytes) {
            raise(allocated, block.serial, block.madeAt, exact);
        }
    }

    void freed(Block block, boolean byCollector) {
        if (next != null) {
            next.freed(block, byCollector);
        }
        if (block.serial > serial) {
            return;
        }
        doubtful += byCollector && !certain ? block.size : 0;
        freed.merge(
                new Key(block.madeAt, block.role),
                new Peak.Part(block.madeAt, block.size, 1, block.role),
                Peak.Part::plus);
    }

    /** Notes the bytes that a full collection has left alive. */
    void measured(long live) {
        if (next != null) {
            next.measured(live);
        }
        certain = true;
        floor = Math.max(floor, live);
    }

    /** Returns the peak. Call it just after a full collection. */
    Peak peak(String device, Stream<Block> allocated) {
        Stream<Peak.Part> left = allocated
                .filter(block -> block.serial <= serial)
                .map(block -> new Peak.Part(block.madeAt, block.size, 1, block.role));
        return new Peak(
                device,
                bytes,
                Math.max(floor, bytes - doubtful),
                at,
                Stream.concat(freed.values().stream(), left).toList());
    }

    private void raise(long allocated, long lastSerial, @Nullable Place place, boolean exact) {
        bytes = allocated;
        serial = lastSerial;
        at = place;
        certain = exact;
        doubtful = 0;
        failure = null;
        freed = freed.isEmpty() ? freed : new HashMap<>();
    }
}
