package dev.tensorrepl.report.explain;

import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.List;

/** All that {@code tensor-repl explain} says of a recording. */
public record Explanation(Recording recording, PeaksAndFailures peaks, Growth growth, Replay replay, Verdict verdict) {
    /** The poll may throw, from any thread, to stop it. */
    public static Explanation of(Recording recording, List<PyTorchPolicy> settings, Runnable poll) {
        PeaksAndFailures peaks = PeaksAndFailures.of(recording);
        Growth growth = Growth.of(recording);
        Replay replay = Replay.of(recording, peaks, settings, poll);
        return new Explanation(recording, peaks, growth, replay, Verdict.of(recording, peaks, growth, replay));
    }
}
