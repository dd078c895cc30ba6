package dev.tensorrepl.report.explain;

import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.Course;
import dev.tensorrepl.report.trace.Recording;
import java.util.List;

/** All that {@code tensor-repl explain} says of a recording. */
public record Explanation(Recording recording, Course course, Growth growth, Replay replay, Verdict verdict) {
    /** The poll may throw, from any thread, to stop it. */
    public static Explanation of(Recording recording, List<PyTorchPolicy> settings, Runnable poll) {
        Course course = Course.of(recording);
        Growth growth = Growth.of(recording);
        Replay replay = Replay.of(recording, course, settings, poll);
        return new Explanation(recording, course, growth, replay, Verdict.of(recording, course, growth, replay));
    }
}
