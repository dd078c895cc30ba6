package dev.tensorrepl.report.explain;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A trace run through PyTorch's rules, under its own settings and under others.
 *
 * @param refusal why there is no replay
 * @param accuracy empty for the trace of an allocator with other rules
 * @param best the setting that serves every failed request or, where none failed, saves a good part of the peak
 */
public record Replay(
        Optional<String> refusal,
        Optional<ReplayAccuracy> accuracy,
        List<Estimate> estimates,
        Optional<Estimate> best) {
    private static final List<String> USUAL = List.of(
            PyTorchSettings.NONE,
            "expandable_segments:True",
            "max_split_size_mb:128",
            "max_split_size_mb:512",
            "roundup_power2_divisions:4");

    /** A smaller saving than this share of the peak is within what an estimate may be off by. */
    private static final double WORTHWHILE = 0.05;

    /** Tries the usual settings after the chosen ones. The poll may throw, from any thread, to stop it. */
    public static Replay of(Recording recording, PeaksAndFailures peaks, List<PyTorchPolicy> chosen, Runnable poll) {
        Optional<String> refusal = recording
                .setup()
                .unmodelled()
                .map(what -> what + " is not modelled")
                .or(() -> Optional.of("there are no allocations to replay")
                        .filter(_ -> recording.trace().allocations() == 0
                                && peaks.failures().isEmpty()));
        if (refusal.isPresent()) {
            return new Replay(refusal, Optional.empty(), List.of(), Optional.empty());
        }
        Optional<PyTorchPolicy> recorded = recording.setup().settings();
        Optional<ReplayAccuracy> accuracy = recorded.map(settings -> ReplayAccuracy.of(recording, settings, poll));
        boolean byAge =
                accuracy.filter(found -> found.policy().olderSegmentsFirst()).isPresent();
        List<Estimate> estimates = Stream.concat(
                        chosen.stream(),
                        USUAL.stream()
                                .map(PyTorchSettings::parse)
                                .filter(usual -> !recording.setup().hasOn(usual)))
                .distinct()
                .toList()
                .parallelStream()
                .map(policy -> Estimate.of(
                        recording,
                        peaks,
                        policy.withOlderSegmentsFirst(byAge),
                        recorded.filter(own -> own.expands() == policy.expands())
                                .isPresent(),
                        poll))
                .toList();
        Optional<Estimate> best = estimates.stream()
                .filter(estimate -> !recording.setup().hasOn(estimate.policy()))
                .filter(estimate -> peaks.failures().isEmpty()
                        ? estimate.peakReserved() < (1 - WORTHWHILE) * peaks.peakReserved()
                        : estimate.fitted() == peaks.failures().size() && !estimate.failsEarlier())
                .min(comparingLong(Estimate::peakReserved));
        return new Replay(refusal, accuracy, estimates, best);
    }
}
