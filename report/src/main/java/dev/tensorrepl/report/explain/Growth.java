package dev.tensorrepl.report.explain;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.trace.Course;
import dev.tensorrepl.report.trace.Cursor;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The lines whose live bytes rise from step to step.
 *
 * @param steps 0 if the trace repeats none
 * @param lines the fastest first
 */
public record Growth(int steps, List<Rise> lines) {
    private static final int MAX_SAMPLES = 64;
    private static final int STRETCHES = 4;

    /**
     * One line's growth.
     *
     * @param alive what it holds at the start of the last step
     */
    public record Rise(Line line, List<Peak.Part> alive, long bytesPerStep) {
        long bytes() {
            return alive.stream().mapToLong(Peak.Part::size).sum();
        }
    }

    static Growth of(Recording recording) {
        int[] starts = Steps.of(recording);
        // The first step makes what then stays, such as an optimizer's state.
        int first = starts.length > 3 ? 1 : 0;
        int steps = starts.length - 1 - first;
        int samples = Math.min(MAX_SAMPLES, steps);
        Cursor cursor = new Cursor(recording);
        Map<Line, long[][]> held = new HashMap<>();
        List<Peak.Part> alive = List.of();
        for (int i = 0; i <= samples; i++) {
            alive = cursor.advanceTo(starts[first + (int) ((long) i * steps / samples)])
                    .alive();
            for (Peak.Part part : alive) {
                long[][] series = held.computeIfAbsent(lineOf(part), _ -> new long[2][samples + 1]);
                series[0][i] += part.size();
                series[1][i] += part.buffers();
            }
        }
        List<Rise> rises = new ArrayList<>();
        alive.stream().collect(Collectors.groupingBy(Growth::lineOf)).forEach((line, parts) -> {
            long[][] series = requireNonNull(held.get(line));
            // A leak may start late, where the line last held no more than at first.
            int late = IntStream.rangeClosed(0, samples)
                    .filter(i -> series[0][i] <= series[0][0])
                    .max()
                    .orElse(0);
            IntStream.of(0, late)
                    .filter(from -> from == 0 || samples - from >= STRETCHES)
                    .filter(from -> grows(
                            Arrays.copyOfRange(series[0], from, samples + 1),
                            Arrays.copyOfRange(series[1], from, samples + 1)))
                    .findFirst()
                    .ifPresent(from -> rises.add(new Rise(
                            line,
                            parts,
                            Math.ceilDiv(
                                    series[0][samples] - series[0][from], steps - (long) from * steps / samples))));
        });
        rises.sort(comparingLong((Rise rise) -> -rise.bytesPerStep).thenComparing(rise -> rise.line.label()));
        return new Growth(starts.length, rises);
    }

    /** What the growing lines have piled up and still hold at a moment. */
    long keptAt(Course.Moment moment) {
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

    /** Sizes that vary from step to step can rise a few times by chance, but buffers do not pile up by chance. */
    private static boolean grows(long[] bytes, long[] buffers) {
        return risesIn(bytes, STRETCHES)
                && (risesIn(buffers, STRETCHES) || (bytes.length > STRETCHES + 1 && risesIn(bytes, bytes.length)));
    }

    /** Whether values end higher than they begin, in each of up to so many equal stretches. */
    private static boolean risesIn(long[] values, int most) {
        int last = values.length - 1;
        int stretches = Math.min(most, last);
        return IntStream.range(0, stretches)
                .allMatch(i -> values[(i + 1) * last / stretches] > values[i * last / stretches]);
    }
}
