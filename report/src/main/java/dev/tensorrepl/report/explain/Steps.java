package dev.tensorrepl.report.explain;

import dev.tensorrepl.report.trace.Cursor;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.Trace;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the step that a trace repeats, by a place that allocates once in each. */
final class Steps {
    private static final int FEWEST = 3;

    /** The share of a place's gaps that must be even, and of the time from its first allocation on. */
    private static final double EVEN = 0.7;

    /** No model has more layers. */
    private static final int MOST_LAYERS = 256;

    /** A place's allocations, by their position among all that are no setup. */
    private static final class Site {
        final Line place;
        final int[] positions;

        /** How many allocations its even gaps span; 0 if most of its gaps are uneven. */
        final long even;

        Site(Line place, int[] positions, int total) {
            this.place = place;
            this.positions = positions;
            this.even = count() < FEWEST ? 0 : evenSpan(total);
        }

        int count() {
            return positions.length;
        }

        boolean isForward() {
            return place.work() == Line.Work.FORWARD;
        }

        private long evenSpan(int total) {
            int[] gaps = IntStream.range(1, count())
                    .map(i -> positions[i] - positions[i - 1])
                    .sorted()
                    .toArray();
            int usual = gaps[(gaps.length - 1) / 2];
            LongSummaryStatistics alike = IntStream.of(gaps)
                    .filter(gap -> Math.abs(gap - usual) <= usual / 4)
                    .asLongStream()
                    .summaryStatistics();
            boolean fillsAList = usual == 1 && count() < 0.9 * total;
            return fillsAList || alike.getCount() < EVEN * (gaps.length - 1) ? 0 : alike.getSum() + usual;
        }

        /** The first step often does more, and a loop that has ended long before the trace is not the program's step. */
        boolean marksSteps(int total) {
            return even > 0 && even >= total / 2 && even >= EVEN * (total - positions[1]);
        }

        /** Other work, such as evaluation, may take most of the time between runs of steps. */
        boolean marksInterruptedSteps(int total) {
            return !isForward() && even > total / 5 && positions[count() - 1] - positions[0] >= EVEN * total;
        }
    }

    private Steps() {}

    /** The event at which each step starts. Empty if none is repeated. */
    static int[] of(Recording recording) {
        Trace trace = recording.trace();
        List<Line> places = trace.places();
        int[] allocations = IntStream.range(0, trace.length())
                .filter(event -> trace.action(event) == Trace.Action.ALLOC
                        && places.get(trace.place(event)).work() != Line.Work.SETUP)
                .toArray();
        List<Site> all = sites(trace, allocations);
        boolean named = all.stream().anyMatch(site -> site.place.isCode());
        List<Site> sites =
                all.stream().filter(site -> site.place.isCode() || !named).toList();
        Optional<Site> marker = marker(sites, allocations.length)
                .or(() -> sites.stream()
                        .filter(site -> site.marksInterruptedSteps(allocations.length))
                        .max(Comparator.comparingLong(site -> site.even)));
        int[] starts = marker.stream()
                .flatMapToInt(site -> IntStream.of(site.positions))
                .map(position -> allocations[position])
                .toArray();
        boolean repeatsWithin = sites.stream().anyMatch(site -> site.count() >= 2 * starts.length - 1);
        return starts.length > 0 && !repeatsWithin && areLayers(recording, starts) ? new int[0] : starts;
    }

    /** The first of the most places that come equally often. */
    private static Optional<Site> marker(List<Site> sites, int total) {
        List<Site> even = sites.stream().filter(site -> site.marksSteps(total)).toList();
        // Layers repeat evenly too, but more often than the model's first op, which comes once in a pass.
        int passes = Stream.concat(
                        even.stream(),
                        sites.stream().filter(Site::isForward).limit(1).filter(first -> first.place.caller() != null))
                .filter(Site::isForward)
                .mapToInt(Site::count)
                .min()
                .orElse(0);
        return even.stream()
                .filter(site -> !site.isForward() || (passes >= FEWEST && site.count() <= passes + 1))
                .collect(Collectors.groupingBy(Site::count, TreeMap::new, Collectors.toList()))
                .values()
                .stream()
                .reduce((some, others) -> others.size() > some.size() ? others : some)
                .map(alike -> Collections.min(alike, Comparator.comparingInt(site -> site.positions[0])));
    }

    /** Whether the repeats never leave a forward pass and keep much of what they make, as layers do for backward. */
    private static boolean areLayers(Recording recording, int[] starts) {
        Trace trace = recording.trace();
        List<Line> places = trace.places();
        long made = 0;
        for (int event = starts[0]; event < starts[starts.length - 1]; event++) {
            if (trace.action(event) == Trace.Action.ALLOC) {
                if (places.get(trace.place(event)).work() != Line.Work.FORWARD) {
                    return false;
                }
                made += trace.size(event);
            }
        }
        Cursor cursor = new Cursor(recording);
        long before = cursor.advanceTo(starts[0]).requested();
        return starts.length <= MOST_LAYERS
                && cursor.advanceTo(starts[starts.length - 1]).requested() - before > made / 8;
    }

    /** In the order of their first allocations. Where no line is known, each size is a site. */
    private static List<Site> sites(Trace trace, int[] allocations) {
        record Key(int place, long size) {}
        List<Line> places = trace.places();
        Map<Key, IntStream.Builder> positions = new LinkedHashMap<>();
        for (int i = 0; i < allocations.length; i++) {
            int place = trace.place(allocations[i]);
            positions
                    .computeIfAbsent(
                            new Key(place, places.get(place).isCode() ? 0 : trace.size(allocations[i])),
                            _ -> IntStream.builder())
                    .add(i);
        }
        return positions.entrySet().stream()
                .map(site -> new Site(
                        places.get(site.getKey().place), site.getValue().build().toArray(), allocations.length))
                .toList();
    }
}
