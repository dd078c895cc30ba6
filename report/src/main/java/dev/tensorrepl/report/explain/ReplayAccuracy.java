package dev.tensorrepl.report.explain;

import static dev.tensorrepl.report.explain.ReplayAllocator.moved;

import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.List;

/**
 * How well some rules predict a trace. Each block then goes where it was recorded, so that one miss causes no others.
 *
 * @param matched the allocations that got their recorded address
 */
public record ReplayAccuracy(PyTorchPolicy policy, int allocations, int matched) {
    /** Each miss takes a search, and after so many the rules are plainly not the right ones. */
    private static final int MAX_MISSES = 5_000;

    /** Replays with both ways of breaking ties, and keeps the one that matches better. */
    static ReplayAccuracy of(Recording recording, PyTorchPolicy settings, Runnable poll) {
        ReplayAccuracy byAddress = measure(recording, settings, poll);
        ReplayAccuracy byAge =
                byAddress.isPerfect() ? byAddress : measure(recording, settings.withOlderSegmentsFirst(true), poll);
        return byAge.matched > byAddress.matched ? byAge : byAddress;
    }

    public boolean isPerfect() {
        return matched == allocations;
    }

    private static ReplayAccuracy measure(Recording recording, PyTorchPolicy policy, Runnable poll) {
        DeviceTrace trace = recording.trace();
        ReplayAllocator replay = new ReplayAllocator(policy);
        boolean onTrack = replay.restore(recording.start());
        int matched = 0;
        int missed = 0;
        // The request that a segment is for comes after it.
        List<Integer> reserved = new ArrayList<>();
        for (int event = 0; event < trace.length() && onTrack && missed < MAX_MISSES; event++) {
            if (event % 0x10000 == 0) {
                poll.run();
            }
            long address = trace.address(event);
            switch (trace.action(event)) {
                case SEGMENT_ALLOC, SEGMENT_MAP -> reserved.add(event);
                case ALLOC -> {
                    long size = policy.blockSize(trace.size(event));
                    replay.controls.setStream(trace.stream(event));
                    boolean right = replay.controls.predict(trace.size(event)).stream()
                            .mapToObj(predicted -> predicted == moved(address))
                            .findAny()
                            .orElse(!reserved.isEmpty()
                                    && trace.address(reserved.getLast()) == address
                                    && (policy.expands()
                                            || trace.size(reserved.getLast()) == policy.segmentSize(size)));
                    matched += right ? 1 : 0;
                    missed += right ? 0 : 1;
                    onTrack = adopt(replay, trace, reserved, Pool.of(size))
                            && replay.place(address, trace.size(event), size);
                }
                case FREE, FREE_COMPLETED -> replay.free(address);
                // Only a large request can get some of its pages and then fail.
                case SEGMENT_FREE, SEGMENT_UNMAP ->
                    onTrack = adopt(replay, trace, reserved, Pool.LARGE)
                            && replay.controls.release(moved(address), trace.size(event));
                case OOM -> onTrack = adopt(replay, trace, reserved, Pool.LARGE);
                case FREE_REQUESTED -> {}
            }
        }
        return new ReplayAccuracy(policy, trace.allocations(), matched);
    }

    private static boolean adopt(ReplayAllocator replay, DeviceTrace trace, List<Integer> events, Pool pool) {
        boolean adopted = true;
        for (int event : events) {
            replay.controls.setStream(trace.stream(event));
            adopted &= replay.controls.adopt(moved(trace.address(event)), trace.size(event), pool);
        }
        events.clear();
        return adopted;
    }
}
