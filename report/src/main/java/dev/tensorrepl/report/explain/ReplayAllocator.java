package dev.tensorrepl.report.explain;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.Reclaimer;
import dev.tensorrepl.memory.ReplayControls;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.util.HashMap;
import java.util.Map;

/** An allocator whose source only hands out addresses, with the buffers that stand for a recording's blocks. */
final class ReplayAllocator {
    final Allocator allocator;
    final ReplayControls controls;

    /** The replayed buffers, by their recorded addresses. */
    final Map<Long, Buffer> buffers = new HashMap<>();

    private final PyTorchPolicy policy;

    ReplayAllocator(PyTorchPolicy policy) {
        this.policy = policy;
        allocator = new Allocator("replay", new Addresses(), policy, Reclaimer.NONE, Policy.UNLIMITED);
        allocator.setTracing(false);
        controls = new ReplayControls(allocator);
    }

    /** Where a recorded address lies here: above 0, which is a refusal, and below the invented ones. */
    static long moved(long address) {
        return (address & ((1L << 60) - 1)) + Bytes.GIB;
    }

    /** Takes on a recorded state. Returns false if these rules could not have led to it. */
    boolean restore(SegmentLayout layout) {
        for (SegmentLayout.Segment segment : layout.segments()) {
            controls.setStream(segment.stream());
            if (!controls.adopt(moved(segment.address()), segment.size(), segment.pool())) {
                return false;
            }
            // From the top down, each is found at once, and takes a rest that is too small to stand alone.
            for (SegmentLayout.Block block : segment.blocks().reversed()) {
                long rounded = policy.blockSize(block.requested());
                long size = block.size() > 0
                        ? block.size()
                        : policy.splits(block.room(), rounded)
                                        || block.room() < rounded
                                        || block.room() - rounded > policy.maxUnsplitRest()
                                ? rounded
                                : block.room();
                if (!place(block.address(), block.requested(), size)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** Allocates the blocks of a recorded state anew, wherever they land. */
    void refill(SegmentLayout layout) {
        for (SegmentLayout.Segment segment : layout.segments()) {
            controls.setStream(segment.stream());
            segment.blocks()
                    .forEach(block -> buffers.put(block.address(), allocator.allocateCounted(block.requested(), null)));
        }
    }

    /** Returns false unless the address is free. */
    boolean place(long address, long requested, long size) {
        Buffer buffer = controls.allocateAt(moved(address), requested, size);
        return buffer != null && buffers.put(address, buffer) == null;
    }

    void free(long address) {
        requireNonNull(buffers.remove(address)).close();
    }

    private static final class Addresses implements MemorySource {
        /** The next invented address, which lies above all recorded ones. */
        private long next = 1L << 61;

        @Override
        public long acquire(long size) {
            next += size;
            return next - size;
        }

        @Override
        public void release(long address, long size) {}

        @Override
        public long pageSize() {
            return 2 * Bytes.MIB;
        }

        @Override
        public long total() {
            return Policy.UNLIMITED;
        }

        @Override
        public long available() {
            return Policy.UNLIMITED;
        }
    }
}
