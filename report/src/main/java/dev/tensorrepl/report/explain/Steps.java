package dev.tensorrepl.report.explain;

import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Trace;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the step that a trace repeats, by a place that allocates once in each. */
final class Steps {
    private static final int FEWEST = 3;

    /** Of the time from its first allocation on, a place must spend this share in even gaps. */
    private static final double EVEN = 0.7;

    /** A place's allocations, by their position among all that are no setup. */
    private static final class Site {
        final Line place;
        final int[] positions;

        Site(Line place, int[] positions) {
            this.place = place;
            this.positions = positions;
        }

        int count() {
            return positions.length;
        }

        boolean isForward() {
            return place.work() == Line.Work.FORWARD;
        }

        boolean marksSteps(int total) {
            if (count() < FEWEST) {
                return false;
            }
            int[] gaps = IntStream.range(1, count())
                    .map(i -> positions[i] - positions[i - 1])
                    .sorted()
                    .toArray();
            int usual = gaps[(gaps.length - 1) / 2];
            long even = IntStream.of(gaps)
                            .filter(gap -> Math.abs(gap - usual) <= usual / 4)
                            .asLongStream()
                            .sum()
                    + usual;
            if (usual == 1 && count() < 0.9 * total) {
                // It only fills a list.
                return false;
            }
            // The first step often does more, and a loop that has ended long before the trace is not the program's
            // step.
            return even >= EVEN * (total - positions[1])
                    && even >= total / 2
                    && IntStream.of(gaps)
                                    .filter(gap -> Math.abs(gap - usual) <= usual / 4)
                                    .count()
                            >= EVEN * (gaps.length - 1);
        }
    }

    private Steps() {}

    /** The event at which each step starts. Empty if none is repeated. */
    static int[] of(Trace trace) {
        List<Line> places = trace.places();
        int[] allocations = IntStream.range(0, trace.length())
                .filter(event -> trace.action(event) == Trace.Action.ALLOC
                        && places.get(trace.place(event)).work() != Line.Work.SETUP)
                .toArray();
        List<Site> sites = sites(trace, allocations);
        boolean named = sites.stream().anyMatch(site -> site.place.isCode());
        List<Site> even = sites.stream()
                .filter(site -> (site.place.isCode() || !named) && site.marksSteps(allocations.length))
                .toList();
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
                .map(alike -> Collections.min(alike, Comparator.comparingInt(site -> site.positions[0])))
                .map(site -> IntStream.of(site.positions)
                        .map(position -> allocations[position])
                        .toArray())
                .orElse(new int[0]);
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
                        places.get(site.getKey().place), site.getValue().build().toArray()))
                .toList();
    }
}
