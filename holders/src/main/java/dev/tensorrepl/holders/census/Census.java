package dev.tensorrepl.holders.census;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of all objects that some roots reach, by the set of {@link Landmark}s that keep each. That is enough to tell
 * what any cut between landmarks frees, and takes no copy of the objects' graph.
 */
public final class Census {
    /** With fewer objects than this, a copy of their graph costs little. */
    static final long WORTH_A_SHORTCUT = 250_000;

    private static final int ATTEMPTS_BY_ADDRESS = 3;

    /** What a census is told about the program. */
    public interface Rules {
        /** Whether objects of a class are neither counted nor followed. */
        boolean skips(Class<?> type);

        boolean mayBeTarget(Class<?> type);

        /** On all threads. */
        List<Object> valuesOf(Object threadLocal);

        void checkInterrupt();
    }

    private final Outline outline;
    private final List<Share> shares;

    private Census(List<Object> named, List<Object> others, Rules rules, Supplier<Labels> newLabels) {
        Shapes shapes = new Shapes(rules);
        outline = new Outline(shapes, named, others, rules::checkInterrupt);
        try (Labels labels = newLabels.get()) {
            Walk walk = new Walk(outline, shapes, labels, rules);
            walk.run();
            shares = walk.shares;
        }
        spreadTargets(shapes);
    }

    /**
     * Takes a census. The heap should have been collected just before.
     *
     * @param named values that become landmarks however small they are
     * @param others the values of all other roots
     */
    public static Census take(List<Object> named, List<Object> others, Rules rules) {
        for (int attempt = 0; attempt < ATTEMPTS_BY_ADDRESS && Labels.CAN_USE_ADDRESSES; attempt++) {
            try {
                return new Census(named, others, rules, Labels::byAddress);
            } catch (Walk.Disturbed e) {
                // A collection has just made room, so the next one is a while off.
            }
        }
        return new Census(named, others, rules, Labels::byIdentity);
    }

    /** The nearest to a root first. */
    public List<Landmark> landmarks() {
        return outline.landmarks;
    }

    public @Nullable Landmark landmarkOf(@Nullable Object object) {
        return outline.byObject.get(object);
    }

    /** Stands for the roots that are too small to have a landmark. */
    public Landmark rest() {
        return outline.landmarks.getLast();
    }

    /** Each comes after the one that it was split from. */
    public List<Share> shares() {
        return shares;
    }

    public long bytes() {
        return shares.stream().mapToLong(Share::bytes).sum();
    }

    private void spreadTargets(Shapes shapes) {
        Map<Landmark, List<Landmark>> referrers = new HashMap<>();
        for (Landmark landmark : outline.landmarks) {
            Stream<Object> children =
                    landmark.open ? shapes.children(requireNonNull(landmark.object)).stream() : Stream.empty();
            Stream.concat(landmark.contacts.stream(), children.flatMap(child -> Stream.ofNullable(landmarkOf(child))))
                    .forEach(next -> referrers
                            .computeIfAbsent(next, _ -> new ArrayList<>())
                            .add(landmark));
        }
        Deque<Landmark> queue = new ArrayDeque<>(
                outline.landmarks.stream().filter(each -> each.leadsToTarget).toList());
        while (!queue.isEmpty()) {
            for (Landmark referrer : referrers.getOrDefault(queue.remove(), List.of())) {
                if (!referrer.leadsToTarget) {
                    referrer.leadsToTarget = true;
                    queue.add(referrer);
                }
            }
        }
    }
}
