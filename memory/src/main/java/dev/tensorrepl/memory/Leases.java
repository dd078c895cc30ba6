package dev.tensorrepl.memory;

import static java.util.Objects.requireNonNull;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All current leases, kept so that looking for dead ones costs about as much as there are new ones. */
final class Leases {
    /** The allocator's weak hold on a buffer. Once the collector has cleared it, the block can be used again. */
    static final class Lease extends WeakReference<Buffer> {
        final Block block;

        /** Where this is in {@link Leases}. */
        int index;

        /** Whether the buffer may die without being closed. */
        boolean escaped;

        Lease(Buffer buffer, Block block) {
            super(buffer);
            this.block = block;
        }
    }

    private static final int MIN_CAPACITY = 256;

    /** Leases before {@link #settled} were alive at a full collection, and seldom die in a young one. */
    private @Nullable Lease[] leases = new Lease[MIN_CAPACITY];

    private int settled;
    private int count;
    private int escaped;

    /** Whether a collection could find any dead. */
    boolean anyEscaped() {
        return escaped > 0;
    }

    void escape(Lease lease) {
        if (!lease.escaped) {
            escaped++;
            lease.escaped = true;
        }
    }

    /** Each frame that a stack overflow unwinds calls this, so it does nothing once all have. */
    void escapeAll() {
        for (int i = count - 1; i >= 0 && escaped < count; i--) {
            escape(requireNonNull(leases[i]));
        }
    }

    void add(Lease lease) {
        if (count == leases.length) {
            leases = Arrays.copyOf(leases, 2 * count);
        }
        leases[count] = lease;
        lease.index = count++;
        escaped += lease.escaped ? 1 : 0;
    }

    void remove(Lease lease) {
        int gap = lease.index;
        if (gap < settled) {
            move(--settled, gap);
            gap = settled;
        }
        move(--count, gap);
        leases[count] = null;
        escaped -= lease.escaped ? 1 : 0;
    }

    void clear() {
        leases = new Lease[MIN_CAPACITY];
        settled = 0;
        count = 0;
        escaped = 0;
    }

    /** Passes each dead lease made since the last {@link #sweepAll} to {@code end}, which must remove it. */
    void sweepRecent(Consumer<Lease> end) {
        sweep(settled, end);
    }

    void sweepAll(Consumer<Lease> end) {
        sweep(0, end);
        settled = count;
        if (leases.length > 4 * Math.max(count, MIN_CAPACITY)) {
            leases = Arrays.copyOf(leases, 2 * Math.max(count, MIN_CAPACITY));
        }
    }

    private void sweep(int from, Consumer<Lease> end) {
        for (int i = count - 1; i >= from; i--) {
            Lease lease = requireNonNull(leases[i]);
            if (lease.refersTo(null)) {
                end.accept(lease);
            }
        }
    }

    private void move(int from, int to) {
        if (from != to) {
            Lease lease = requireNonNull(leases[from]);
            leases[to] = lease;
            lease.index = to;
        }
    }
}
