package dev.tensorrepl.report.explain;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.OutOfDeviceMemoryException;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.Iterator;
import java.util.Optional;

/**
 * What a trace would have reserved under some settings. New segments get invented addresses, which decide ties.
 *
 * @param fitted how many of the requests that failed would have been served
 * @param failsEarlier whether a request that was served would have failed
 */
public record Estimate(PyTorchPolicy policy, long peakReserved, int fitted, boolean failsEarlier) {
    /** With {@code inPlace}, blocks from before the trace lie where they did. Otherwise they are packed anew. */
    static Estimate of(
            Recording recording, PeaksAndFailures peaks, PyTorchPolicy policy, boolean inPlace, Runnable poll) {
        ReplayAllocator replay = new ReplayAllocator(policy);
        if (!inPlace || !replay.restore(recording.start())) {
            replay = new ReplayAllocator(policy);
            replay.refill(recording.start());
        }
        Allocator allocator = replay.allocator;
        // The device's size is known only where it ran out.
        long limit = peaks.failures().stream()
                .mapToLong(failure -> Math.max(failure.capacity(), peaks.peakReserved()))
                .max()
                .orElse(Policy.UNLIMITED);
        boolean failsEarlier = !limitTo(allocator, limit);
        Iterator<PeaksAndFailures.Failure> failures = peaks.failures().iterator();
        int fitted = 0;
        DeviceTrace trace = recording.trace();
        for (int event = 0; event < trace.length(); event++) {
            if (event % 0x10000 == 0) {
                poll.run();
            }
            replay.controls.setStream(trace.stream(event));
            switch (trace.action(event)) {
                case ALLOC -> {
                    Optional<Buffer> buffer = attempt(allocator, trace.size(event));
                    if (buffer.isEmpty()) {
                        failsEarlier = true;
                        allocator.setLimit(Policy.UNLIMITED);
                    }
                    replay.buffers.put(
                            trace.address(event),
                            buffer.isPresent() ? buffer.get() : allocator.allocateCounted(trace.size(event), null));
                }
                case FREE, FREE_COMPLETED -> replay.free(trace.address(event));
                case SEGMENT_FREE, SEGMENT_UNMAP -> {
                    if (emptiedCache(recording, event)) {
                        allocator.releaseCache();
                    }
                }
                case OOM -> {
                    PeaksAndFailures.Failure failure = failures.next();
                    Optional<Buffer> buffer =
                            !failsEarlier && failure.shortfall() <= 0 && limitTo(allocator, failure.capacity())
                                    ? attempt(allocator, failure.wanted())
                                    : Optional.empty();
                    buffer.ifPresent(Buffer::close);
                    fitted += buffer.isPresent() ? 1 : 0;
                    allocator.setLimit(failsEarlier ? Policy.UNLIMITED : limit);
                }
                default -> {}
            }
        }
        return new Estimate(policy, allocator.peak(Stat.RESERVED_BYTES), fitted, failsEarlier);
    }

    public String settings() {
        return PyTorchSettings.format(policy);
    }

    /** PyTorch's {@code empty_cache()} shows only as a run of releases. Our own allocators also release for other reasons. */
    private static boolean emptiedCache(Recording recording, int event) {
        DeviceTrace trace = recording.trace();
        return recording.setup().settings().isPresent()
                && (event == 0 || trace.action(event - 1).reserves() >= 0);
    }

    private static boolean limitTo(Allocator allocator, long limit) {
        if (allocator.current(Stat.RESERVED_BYTES) > limit) {
            allocator.releaseCache();
        }
        boolean possible = allocator.current(Stat.RESERVED_BYTES) <= limit && limit > 0;
        if (possible) {
            allocator.setLimit(limit);
        }
        return possible;
    }

    private static Optional<Buffer> attempt(Allocator allocator, long bytes) {
        try {
            return Optional.of(allocator.allocateCounted(bytes, null));
        } catch (OutOfDeviceMemoryException e) {
            return Optional.empty();
        }
    }
}
