package dev.tensorrepl.holders.census;

import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.Labels;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of all objects that some roots reach, by the set of {@link Landmark}s that keep each. That is enough to tell
 * what any cut between landmarks frees, and takes no copy of the objects' graph.
 */
public final class Census {
    /** With fewer objects than this, a copy of their graph costs little. */
    static final long WORTH_A_SHORTCUT = 250_000;

    private static final int FAST_ATTEMPTS = 3;

    /** What a census is told about the program. */
    public interface Rules {
        /** Returns whether objects of a class are neither counted nor followed. */
        boolean skips(HeapClass type);

        boolean mayBeTarget(HeapClass type);

        /** Is asked only about objects of such classes. Paths end at a target, so what is in one is not told apart. */
        default boolean isTarget(int object) {
            return true;
        }

        /** Returns whether {@link #usesJvmMemory} has to be asked about a class's objects. */
        default boolean mayUseJvmMemory(HeapClass type) {
            return false;
        }

        /** Returns whether an object keeps threads or class loaders. Unlike a target, it is counted as any other. */
        default boolean usesJvmMemory(int object) {
            return false;
        }

        default @Nullable Guide guide() {
            return null;
        }

        /** Returns a thread-local's values on all threads. */
        List<Integer> valuesOf(int threadLocal);

        void checkInterrupt();
    }

    private final LandmarkSelection selection;
    private final List<Share> shares;
    private final @Nullable Guide guide;

    private Census(JdkLayout jdk, List<Integer> named, List<Integer> others, Rules rules, boolean mayFail) {
        guide = rules.guide();
        ClassTraits.Table traits = new ClassTraits.Table(jdk, rules);
        selection = new LandmarkSelection(jdk, traits, rules, named, others);
        try (Labels labels = jdk.heap.newLabels(mayFail)) {
            Walk walk = new Walk(jdk.heap, selection, traits, labels, rules);
            walk.run();
            shares = walk.shares;
        }
        spreadTargets();
    }

    /**
     * Takes a census. A live heap should have been collected just before.
     *
     * @param named values that become landmarks however small they are
     * @param others the values of all other roots
     */
    public static Census take(JdkLayout jdk, List<Integer> named, List<Integer> others, Rules rules) {
        for (int attempt = 0; attempt < FAST_ATTEMPTS; attempt++) {
            try {
                return new Census(jdk, named, others, rules, true);
            } catch (Walk.ObjectsMoved e) {
                // A collection has just made room, so the next one is a while off.
            }
        }
        return new Census(jdk, named, others, rules, false);
    }

    public @Nullable Guide guide() {
        return guide;
    }

    /** Returns the landmarks, the nearest to a root first. */
    public List<Landmark> landmarks() {
        return selection.landmarks;
    }

    public @Nullable Landmark landmarkOf(int object) {
        return selection.byObject.get(object);
    }

    /** Returns whether a root's value is small and leads to no target, so that a graph can do without it. */
    public boolean isNegligible(int value) {
        return selection.withoutTargets.get(value) && landmarkOf(value) == null;
    }

    /** Returns the landmark that stands for the roots that are too small to have a landmark. */
    public Landmark rest() {
        return selection.landmarks.getLast();
    }

    /** Returns the shares, each after the one that it was split from. */
    public List<Share> shares() {
        return shares;
    }

    public long bytes() {
        return shares.stream().mapToLong(Share::bytes).sum();
    }

    private void spreadTargets() {
        Map<Landmark, List<Landmark>> referrers = new HashMap<>();
        for (Landmark landmark : selection.landmarks) {
            Stream.concat(
                            landmark.contacts.stream(),
                            landmark.children.stream().flatMap(child -> Stream.ofNullable(landmarkOf(child))))
                    .forEach(next -> referrers
                            .computeIfAbsent(next, _ -> new ArrayList<>())
                            .add(landmark));
        }
        upstream(referrers, each -> each.leadsToTarget).forEach(each -> each.leadsToTarget = true);
        upstream(referrers, each -> each.leadsToJvmMemory).forEach(each -> each.leadsToJvmMemory = true);
    }

    private Set<Landmark> upstream(Map<Landmark, List<Landmark>> referrers, Predicate<Landmark> ends) {
        Set<Landmark> found = selection.landmarks.stream().filter(ends).collect(Collectors.toCollection(HashSet::new));
        Deque<Landmark> queue = new ArrayDeque<>(found);
        while (!queue.isEmpty()) {
            referrers.getOrDefault(queue.remove(), List.of()).stream()
                    .filter(found::add)
                    .forEach(queue::add);
        }
        return found;
    }
}
