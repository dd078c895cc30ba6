package dev.tensorrepl.magics.memory;

import dev.tensorrepl.memory.host.SystemMemory;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Follows the highest RSS by sampling. Resetting the kernel's own record of it would mislead other tools. */
final class ResidentPeak implements AutoCloseable {

    private static final Duration INTERVAL = Duration.ofMillis(5);

    private final SystemMemory system = new SystemMemory();
    private final long start = system.resident().orElse(0);
    private final AtomicLong highest = new AtomicLong(start);
    private final Thread sampler;

    ResidentPeak() {
        sampler = Thread.ofPlatform().daemon().name("resident-peak").unstarted(() -> {
            while (!Thread.currentThread().isInterrupted()) {
                sample();
                LockSupport.parkNanos(INTERVAL.toNanos());
            }
        });
        sampler.start();
    }

    long bytes() {
        return highest.get();
    }

    long rise() {
        return bytes() - start;
    }

    @Override
    public void close() {
        sampler.interrupt();
        sample();
    }

    private void sample() {
        highest.accumulateAndGet(system.resident().orElse(0), Math::max);
    }
}
