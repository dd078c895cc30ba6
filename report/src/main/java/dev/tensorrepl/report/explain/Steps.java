package dev.tensorrepl.report.explain;

import dev.tensorrepl.report.trace.Cursor;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Recording;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the step that a trace repeats, by a place that allocates once in each. */
final class Steps {
    private static final int FEWEST = 3;

    /** The share of a place's gaps that must be even, and of the time from its first allocation on. */
    private static final double EVEN = 0.7;

    /** The share from which one part stands for the whole. */
    private static final double DOMINANT = 0.9;

    /** No model has more layers. */
    private static final int MOST_LAYERS = 256;

    /** A place's allocations, by their position among all that are no setup. */
    private static final class Site {
        final Line place;
        final int[] positions;
        final int longestGap;

        /** How many allocations its even gaps span; 0 if most of its gaps are uneven. */
        final long even;

        /** Whether it mostly allocates many times in a row, in a trace that also does other things. */
        final boolean fillsAList;

        Site(Line place, int[] positions, int total) {
            this.place = place;
            this.positions = positions;
            int[] gaps = IntStream.range(1, count())
                    .map(i -> positions[i] - positions[i - 1])
                    .sorted()
                    .toArray();
            this.longestGap = gaps.length == 0 ? 0 : gaps[gaps.length - 1];
            this.fillsAList = gaps.length > 0 && gaps[(gaps.length - 1) / 2] == 1 && count() < DOMINANT * total;
            this.even = count() < FEWEST || fillsAList ? 0 : evenSpan(gaps);
        }

        int count() {
            return positions.length;
        }

        boolean isForward() {
            return place.work() == Line.Work.FORWARD;
        }

        int[] events(int[] allocations) {
            return IntStream.of(positions)
                    .map(position -> allocations[position])
                    .toArray();
        }

        /** With only the first of any allocations between which the count stays the same. */
        Site separatedBy(int[] counts, int total) {
            return new Site(
                    place,
                    IntStream.range(0, count())
                            .filter(i -> i == 0 || counts[positions[i]] > counts[positions[i - 1]])
                            .map(i -> positions[i])
                            .toArray(),
                    total);
        }

        private static long evenSpan(int[] gaps) {
            int usual = gaps[(gaps.length - 1) / 2];
            LongSummaryStatistics alike = IntStream.of(gaps)
                    .filter(gap -> Math.abs(gap - usual) <= usual / 4)
                    .asLongStream()
                    .summaryStatistics();
            return alike.getCount() < EVEN * (gaps.length - 1) ? 0 : alike.getSum() + usual;
        }

        /** The first step often does more, and a loop that has ended long before the trace is not the program's step. */
        boolean marksSteps(int total) {
            return even > 0 && even >= total / 2 && even >= EVEN * (total - positions[1]);
        }

        /** Steps may differ much in their number of allocations, but the place must recur throughout the trace. */
        boolean recurs(int total) {
            int span = positions[count() - 1] - positions[0];
            return count() >= FEWEST
                    && total - positions[count() - 1] <= Math.max(2.0 * longestGap, (1 - EVEN) * total)
                    && span + longestGap >= total / 2
                    && longestGap < DOMINANT * span;
        }

        /** Other work, such as evaluation, may take most of the time between runs of steps. */
        boolean marksInterruptedSteps(int total) {
            return !isForward() && even > total / 5 && positions[count() - 1] - positions[0] >= EVEN * total;
        }
    }

    private Steps() {}

    /** The event at which each step starts. Empty if none is repeated. */
    static int[] of(Recording recording) {
        DeviceTrace trace = recording.trace();
        List<Line> places = trace.places();
        int[] allocations = IntStream.range(0, trace.length())
                .filter(event -> trace.action(event) == DeviceTrace.Action.ALLOC
                        && places.get(trace.place(event)).work() != Line.Work.SETUP)
                .toArray();
        int total = allocations.length;
        Line.Work[] works = IntStream.of(allocations)
                .mapToObj(event -> places.get(trace.place(event)).work())
                .toArray(Line.Work[]::new);
        boolean named = IntStream.of(allocations)
                .anyMatch(event -> places.get(trace.place(event)).isCode());
        List<Site> sites = sites(trace, allocations).stream()
                .filter(site -> site.place.isCode() || !named)
                .toList();
        // A step of training has a backward pass, which sets it apart from the loops over layers and parameters in it.
        int[] backward = countsBefore(works, work -> named && work == Line.Work.BACKWARD);
        Optional<Site> training = commonest(sites.stream()
                .filter(site -> site.place.work() != Line.Work.BACKWARD)
                .map(site -> site.separatedBy(backward, total))
                .filter(site -> site.recurs(total)));
        if (training.isPresent()) {
            return training.get().events(allocations);
        }
        int[] forward = countsBefore(works, work -> work == Line.Work.FORWARD);
        int[] outsideUpdate = countsBefore(works, work -> work != Line.Work.UPDATE);
        List<Site> outer = sites.stream()
                .map(site -> site.place.work() == Line.Work.UPDATE ? site.separatedBy(outsideUpdate, total) : site)
                .toList();
        Site marker = marker(outer, total)
                .or(() -> outer.stream()
                        .filter(site -> site.marksInterruptedSteps(total))
                        .max(Comparator.comparingLong(site -> site.even)))
                // Uneven repeats may be layers or parameters, unless a forward pass lies between them.
                .or(() -> commonest(outer.stream()
                        .filter(site -> !site.isForward())
                        .map(site -> forward[total] > 0 ? site.separatedBy(forward, total) : site)
                        .filter(site -> site.recurs(total) && !site.fillsAList)))
                .orElse(null);
        if (marker == null) {
            return new int[0];
        }
        int[] starts = marker.events(allocations);
        Set<Line.Work> within =
                EnumSet.copyOf(Arrays.asList(works).subList(marker.positions[0], marker.positions[marker.count() - 1]));
        // Backward allocates for each layer and each parameter, so a loop over those is no longer than that.
        boolean partOfOneStep = within.size() == 1 && starts.length <= backward[total];
        boolean repeatsWithin = sites.stream().anyMatch(site -> site.count() >= 2 * starts.length - 1);
        return partOfOneStep
                        || (!repeatsWithin && within.equals(Set.of(Line.Work.FORWARD)) && areLayers(recording, starts))
                ? new int[0]
                : starts;
    }

    /** For each position, how many allocations before it do some kind of work. */
    private static int[] countsBefore(Line.Work[] works, Predicate<Line.Work> kind) {
        int[] counts = new int[works.length + 1];
        for (int i = 0; i < works.length; i++) {
            counts[i + 1] = counts[i] + (kind.test(works[i]) ? 1 : 0);
        }
        return counts;
    }

    private static Optional<Site> marker(List<Site> sites, int total) {
        List<Site> even = sites.stream().filter(site -> site.marksSteps(total)).toList();
        // Layers repeat evenly too, but more often than the model's first op, which comes once in a pass.
        int passes = Stream.concat(
                        even.stream(),
                        sites.stream()
                                .filter(site -> site.isForward() && !site.fillsAList)
                                .limit(1)
                                .filter(first -> first.place.caller() != null))
                .filter(Site::isForward)
                .mapToInt(Site::count)
                .min()
                .orElse(0);
        return commonest(
                even.stream().filter(site -> !site.isForward() || (passes >= FEWEST && site.count() <= passes + 1)));
    }

    /** The first of the most places that come equally often. */
    private static Optional<Site> commonest(Stream<Site> sites) {
        return sites.collect(Collectors.groupingBy(Site::count, TreeMap::new, Collectors.toList())).values().stream()
                .reduce((some, others) -> others.size() > some.size() ? others : some)
                .map(alike -> Collections.min(alike, Comparator.comparingInt(site -> site.positions[0])));
    }

    /** Whether repeats within a forward pass keep much of what they make, as layers do for backward. */
    private static boolean areLayers(Recording recording, int[] starts) {
        DeviceTrace trace = recording.trace();
        long made = 0;
        for (int event = starts[0]; event < starts[starts.length - 1]; event++) {
            if (trace.action(event) == DeviceTrace.Action.ALLOC) {
                made += trace.size(event);
            }
        }
        Cursor cursor = new Cursor(recording);
        long before = cursor.advanceTo(starts[0]).requested();
        return starts.length <= MOST_LAYERS
                && cursor.advanceTo(starts[starts.length - 1]).requested() - before > made / 8;
    }

    /** In the order of their first allocations. Where no line is known, or one line does all, each size is a site too. */
    private static List<Site> sites(DeviceTrace trace, int[] allocations) {
        record Key(int place, long size) {}
        List<Line> places = trace.places();
        int[] counts = new int[places.size()];
        IntStream.of(allocations).forEach(event -> counts[trace.place(event)]++);
        Map<Key, IntStream.Builder> positions = new LinkedHashMap<>();
        for (int i = 0; i < allocations.length; i++) {
            int place = trace.place(allocations[i]);
            boolean isCode = places.get(place).isCode();
            if (isCode) {
                positions
                        .computeIfAbsent(new Key(place, 0), _ -> IntStream.builder())
                        .add(i);
            }
            if (!isCode || counts[place] >= DOMINANT * allocations.length) {
                positions
                        .computeIfAbsent(new Key(place, trace.size(allocations[i])), _ -> IntStream.builder())
                        .add(i);
            }
        }
        return positions.entrySet().stream()
                .map(site -> new Site(
                        places.get(site.getKey().place), site.getValue().build().toArray(), allocations.length))
                .toList();
    }
}
