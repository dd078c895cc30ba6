package dev.tensorrepl.report.explain;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.trace.Cursor;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The lines that make the total of live bytes rise from step to step.
 *
 * @param steps 0 if the trace repeats none
 * @param lines the fastest first
 */
public record Growth(int steps, List<Rise> lines) {
    /** Sizes that vary from step to step can rise a few times by chance, but buffers do not pile up by chance. */
    private static final int FEWEST_RISES_OF_SIZE = 6;

    private static final int FEWEST_RISES = 3;

    /**
     * One line's growth.
     *
     * @param alive what it holds at the start of the last step
     * @param bytesPerStep the average since it began to grow
     */
    public record Rise(Line line, List<Peak.Part> alive, long bytesPerStep) {
        long bytes() {
            return alive.stream().mapToLong(Peak.Part::size).sum();
        }
    }

    /** What one line holds at the start of each step. */
    private record Held(Line line, Series bytes, Series buffers) {
        void add(int step, long size, int count) {
            bytes.add(step, count * size);
            buffers.add(step, count);
        }

        Optional<Gain> gain(int last) {
            // The first step also makes what then stays, such as an optimizer's state, so a rise counts from its end.
            int[] highs = buffers.steadyRise(last, Math.clamp(last - 1L, 2, FEWEST_RISES));
            if (highs.length > 0) {
                return gain(highs).filter(gain -> buffers.lastsFrom((gain.from + gain.to) / 2));
            }
            highs = bytes.steadyRise(last, FEWEST_RISES + 1);
            return bytes.everFalls() || (highs.length < FEWEST_RISES_OF_SIZE && !bytes.isLinearAt(highs))
                    ? Optional.empty()
                    : gain(highs).filter(gain -> gain.buffers() == 0);
        }

        private Optional<Gain> gain(int[] highs) {
            return Optional.of(new Gain(this, highs[0], highs[highs.length - 1]))
                    .filter(gain -> gain.bytes() > 0);
        }
    }

    /** The change of what a line holds between two steps. */
    private record Gain(Held held, int from, int to) {
        long bytes() {
            return held.bytes.change(from, to);
        }

        long buffers() {
            return held.buffers.change(from, to);
        }
    }

    static Growth of(Recording recording) {
        int[] starts = Steps.of(recording);
        if (starts.length == 0) {
            return new Growth(0, List.of());
        }
        int last = starts.length - 1;
        Collection<Held> held = measure(recording, starts);
        List<Gain> gains =
                held.stream().flatMap(each -> each.gain(last).stream()).toList();
        Map<Line, List<Peak.Part>> alive = new Cursor(recording)
                .advanceTo(starts[last]).alive().stream().collect(Collectors.groupingBy(Growth::lineOf));
        return new Growth(
                starts.length,
                withoutReplacements(gains, held).stream()
                        .map(gain -> new Rise(
                                gain.held.line,
                                requireNonNull(alive.get(gain.held.line)),
                                Math.ceilDiv(gain.bytes(), gain.to - gain.from)))
                        .sorted(comparingLong((Rise rise) -> -rise.bytesPerStep)
                                .thenComparing(rise -> rise.line.label()))
                        .toList());
    }

    /** What the growing lines have piled up and still hold at a moment. */
    long keptAt(PeaksAndFailures.Moment moment) {
        Map<Line, Long> held = moment.alive().stream()
                .collect(Collectors.groupingBy(Growth::lineOf, Collectors.summingLong(Peak.Part::size)));
        return lines.stream()
                .mapToLong(rise -> Math.min(rise.bytes() + rise.bytesPerStep, held.getOrDefault(rise.line, 0L)))
                .sum();
    }

    public long bytesPerStep() {
        return lines.stream().mapToLong(Rise::bytesPerStep).sum();
    }

    static Line lineOf(Peak.Part part) {
        return ((Line) requireNonNull(part.madeAt())).alone();
    }

    private static Collection<Held> measure(Recording recording, int[] starts) {
        DeviceTrace trace = recording.trace();
        Map<Line, Held> lines = new LinkedHashMap<>();
        List<Held> byPlace = trace.places().stream()
                .map(place -> lines.computeIfAbsent(place.alone(), line -> new Held(line, new Series(), new Series())))
                .toList();
        recording
                .start()
                .alive()
                .forEach(block ->
                        requireNonNull(lines.get(block.place().alone())).add(0, block.requested(), 1));
        int event = 0;
        for (int step = 0; step < starts.length; step++) {
            for (; event < starts[step]; event++) {
                if (trace.action(event).requests() != 0) {
                    byPlace.get(trace.place(event))
                            .add(step, trace.size(event), trace.action(event).requests());
                }
            }
        }
        return lines.values();
    }

    /** A line that only takes the place of buffers that other lines made adds nothing to the total. */
    private static List<Gain> withoutReplacements(List<Gain> gains, Collection<Held> held) {
        int from = gains.stream().mapToInt(Gain::from).min().orElse(0);
        int to = gains.stream().mapToInt(Gain::to).max().orElse(0);
        // What is freed once, and not step after step, hides no leak.
        List<Gain> losses = held.stream()
                .filter(each -> each.buffers.extremes(from, to, -1).length >= Math.min(FEWEST_RISES, to - from))
                .map(each -> new Gain(each, from, to))
                .filter(loss -> loss.buffers() < 0)
                .toList();
        long lostBytes = -losses.stream().mapToLong(Gain::bytes).sum();
        long lostBuffers = -losses.stream().mapToLong(Gain::buffers).sum();
        long usualSize = lostBytes / Math.max(1, lostBuffers);
        List<Gain> kept = new ArrayList<>();
        for (Gain gain : gains.stream()
                .sorted(comparingDouble(each -> Math.abs((double) each.bytes() / each.buffers() - usualSize)))
                .toList()) {
            // Old and new sizes may differ by chance, and by less the more buffers there are.
            if (gain.buffers() > 0
                    && gain.buffers() <= lostBuffers
                    && gain.bytes() <= lostBytes * (1 + 4 / Math.sqrt((double) gain.buffers()))) {
                lostBuffers -= gain.buffers();
                lostBytes = lostBuffers == 0 ? 0 : lostBytes - gain.bytes();
            } else {
                kept.add(gain);
            }
        }
        return kept.stream().mapToLong(Gain::bytes).sum() > lostBytes ? kept : List.of();
    }
}
