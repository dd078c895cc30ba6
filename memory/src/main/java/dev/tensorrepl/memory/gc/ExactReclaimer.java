package dev.tensorrepl.memory.gc;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Reclaimer;
import java.util.function.BooleanSupplier;

/**
 * Finds dead buffers for a device whose kernels cost nothing, which leaves time to be exact. It goes by bytes alone and
 * always searches all buffers, so a program has the same peak in each run.
 */
public final class ExactReclaimer implements Reclaimer {
    private static final long LEAST_TOLERANCE = 256 * Bytes.KIB;

    private long live;

    @Override
    public long tolerance(long rise) {
        return Math.max(LEAST_TOLERANCE, rise / 25);
    }

    /** The allocator does not suspect a model's own buffers, so a model that was dropped is found once memory has doubled. */
    @Override
    public boolean searchAll(long allocated, long request, Urgency urgency, BooleanSupplier mostlyRecent) {
        boolean due = urgency == Urgency.NOW || urgency == Urgency.PEAK || allocated > 2 * live + 32 * Bytes.MIB;
        if (due) {
            FullCollection.run();
        }
        return due;
    }

    @Override
    public void searchForReport() {
        FullCollection.run();
    }

    @Override
    public void measured(long live, long request) {
        this.live = live + request;
    }
}
