package dev.tensorrepl.report.explain;

import static dev.tensorrepl.report.explain.Rehearsal.moved;

import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.Trace;
import java.util.ArrayList;
import java.util.List;

/**
 * How well some rules predict a trace. Each block then goes where it was recorded, so that one miss causes no others.
 *
 * @param matched the allocations that got their recorded address
 */
public record Fidelity(PyTorchPolicy policy, int allocations, int matched) {
    /** Each miss takes a search, and after so many the rules are plainly not the right ones. */
    private static final int MAX_MISSES = 5_000;

    /** Under whichever way of breaking ties matches better. */
    static Fidelity of(Recording recording, PyTorchPolicy settings, Runnable poll) {
        Fidelity byAddress = measure(recording, settings, poll);
        Fidelity byAge =
                byAddress.isPerfect() ? byAddress : measure(recording, settings.withOlderSegmentsFirst(true), poll);
        return byAge.matched > byAddress.matched ? byAge : byAddress;
    }

    public boolean isPerfect() {
        return matched == allocations;
    }

    private static Fidelity measure(Recording recording, PyTorchPolicy policy, Runnable poll) {
        Trace trace = recording.trace();
        Rehearsal rehearsal = new Rehearsal(policy);
        boolean onTrack = rehearsal.restore(recording.start());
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
                    rehearsal.steering.setStream(trace.stream(event));
                    boolean right = rehearsal.steering.predict(trace.size(event)).stream()
                            .mapToObj(predicted -> predicted == moved(address))
                            .findAny()
                            .orElse(!reserved.isEmpty()
                                    && trace.address(reserved.getLast()) == address
                                    && (policy.expands()
                                            || trace.size(reserved.getLast()) == policy.segmentSize(size)));
                    matched += right ? 1 : 0;
                    missed += right ? 0 : 1;
                    onTrack = adopt(rehearsal, trace, reserved, Pool.of(size))
                            && rehearsal.place(address, trace.size(event), size);
                }
                case FREE, FREE_COMPLETED -> rehearsal.free(address);
                // Only a large request can get some of its pages and then fail.
                case SEGMENT_FREE, SEGMENT_UNMAP ->
                    onTrack = adopt(rehearsal, trace, reserved, Pool.LARGE)
                            && rehearsal.steering.release(moved(address), trace.size(event));
                case OOM -> onTrack = adopt(rehearsal, trace, reserved, Pool.LARGE);
                case FREE_REQUESTED -> {}
            }
        }
        return new Fidelity(policy, trace.allocations(), matched);
    }

    private static boolean adopt(Rehearsal rehearsal, Trace trace, List<Integer> events, Pool pool) {
        boolean adopted = true;
        for (int event : events) {
            rehearsal.steering.setStream(trace.stream(event));
            adopted &= rehearsal.steering.adopt(moved(trace.address(event)), trace.size(event), pool);
        }
        events.clear();
        return adopted;
    }
}
