package dev.tensorrepl.magics.holders;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes routes of one shape as one, such as {@code buffer[0..9999].state}. */
final class Routes {
    private static final int KEYS_SHOWN = 3;

    private Routes() {}

    /** One text for each shape, the most common first. */
    static List<String> merge(Stream<Route> routes) {
        return routes
                .collect(groupingBy(route -> route.shape, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .sorted(comparingInt(like -> -like.size()))
                .map(Routes::mergeLike)
                .distinct()
                .toList();
    }

    private static String mergeLike(List<Route> routes) {
        Route first = routes.getFirst();
        if (routes.size() == 1 || first.parent == null) {
            return first.toString();
        }
        if (routes.stream().anyMatch(route -> route.length != route.shape.depth)) {
            return first.shape.toString();
        }
        List<Route> parents = routes.stream()
                .map(route -> requireNonNull(route.parent))
                .distinct()
                .toList();
        if (first.shape.label.equals(Shape.ELEMENT)) {
            return mergeLike(parents) + "[" + elements(routes) + "]";
        }
        return mergeLike(parents) + first.shape.label.repeat(first.length - parents.getFirst().length);
    }

    private static String elements(List<Route> routes) {
        if (routes.getFirst().index >= 0) {
            int[] indices = routes.stream()
                    .mapToInt(route -> route.index)
                    .sorted()
                    .distinct()
                    .toArray();
            return indices.length <= KEYS_SHOWN
                            && (indices.length == 1 || indices[indices.length - 1] - indices[0] >= indices.length)
                    ? IntStream.of(indices).mapToObj(String::valueOf).collect(joining(", "))
                    : indices[0] + ".." + indices[indices.length - 1];
        } else if (routes.getFirst().key == null) {
            return "*";
        }
        List<String> keys = routes.stream()
                .map(route -> requireNonNull(route.key))
                .distinct()
                .sorted(comparingInt(String::length).thenComparing(Comparator.naturalOrder()))
                .toList();
        return keys.size() <= KEYS_SHOWN ? String.join(", ", keys) : keys.getFirst() + ", " + keys.get(1) + ", ...";
    }
}
