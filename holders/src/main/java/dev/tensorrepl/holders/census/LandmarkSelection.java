package dev.tensorrepl.holders.census;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Chooses the landmarks: breadth first from the roots, through large objects that have few references. */
final class LandmarkSelection {
    private static final int MAX_LANDMARKS = 16_000;

    /** A guide names those that matter most, so fewer others are needed. */
    private static final int MAX_BESIDE_A_GUIDE = 2_000;

    private static final int MAX_WITH_A_GUIDE = 40_000;

    /** An open landmark's elements are all listed, so even a guide opens no longer array. */
    private static final int MAX_GUIDED_ELEMENTS = 1 << 16;

    private static final int MAX_DEPTH = 24;
    private static final int MAX_ELEMENTS = 128;
    private static final int SMALL_OBJECTS = 128;
    private static final long SMALL_BYTES = 32 * Bytes.KIB;

    /** These are in the order of their labels, which start at 1. */
    final List<Landmark> landmarks = new ArrayList<>();

    final Map<Integer, Landmark> byObject = new HashMap<>();

    /** The values of roots that got no landmark. */
    final List<Integer> rest = new ArrayList<>();

    /** The ids of those among them that were seen to lead to no target. */
    final BitSet withoutTargets = new BitSet();

    private final JdkLayout jdk;
    private final Heap heap;
    private final ClassTraits.Table traits;
    private final Census.Rules rules;
    private final @Nullable Guide guide;
    private final IntPredicate probe = this::probe;
    private final int[] probed = new int[SMALL_OBJECTS];
    private final BitSet large = new BitSet();
    private boolean metTarget;
    private boolean distinct;
    private int count;
    private long bytes;

    LandmarkSelection(
            JdkLayout jdk, ClassTraits.Table traits, Census.Rules rules, List<Integer> named, List<Integer> others) {
        this.jdk = jdk;
        this.heap = jdk.heap;
        this.traits = traits;
        this.rules = rules;
        this.guide = rules.guide();
        named.forEach(value -> addRoot(value, true));
        others.forEach(value -> addRoot(value, false));
        rest.addAll(guide == null ? List.of() : guide.unnamedRoots());
        for (int i = 0; i < landmarks.size(); i++) {
            rules.checkInterrupt();
            open(landmarks.get(i));
        }
        landmarks.add(new Landmark(Heap.NULL, landmarks.size() + 1, null));
    }

    private void addRoot(int value, boolean named) {
        if (traits.of(value).skipped) {
            return;
        }
        metTarget = isWanted(value, traits.of(value));
        boolean wanted = named || isLarge(value);
        if (!wanted || !add(value, null)) {
            rest.add(value);
            withoutTargets.set(value, !wanted && !metTarget);
        }
    }

    private boolean add(int object, @Nullable Landmark parent) {
        if (!byObject.containsKey(object)
                && landmarks.size() < (parent != null && isGuided(object) ? MAX_WITH_A_GUIDE : MAX_LANDMARKS)) {
            Landmark landmark = new Landmark(object, landmarks.size() + 1, parent);
            landmarks.add(landmark);
            byObject.put(object, landmark);
        }
        return byObject.containsKey(object);
    }

    private void open(Landmark landmark) {
        int object = landmark.object;
        boolean usual = landmark.depth < MAX_DEPTH && !hasManyElements(object);
        boolean guided = guide != null && guide.leadsToLandmark(object) && heap.length(object) <= MAX_GUIDED_ELEMENTS;
        landmark.open = (usual || guided) && !(traits.of(object).target && rules.isTarget(object));
        if (landmark.open) {
            anyChild(object, peeked -> {
                int child = heap.keep(peeked);
                landmark.children.add(child);
                boolean wanted = usual
                        && landmarks.size() < (guide == null ? MAX_LANDMARKS : MAX_BESIDE_A_GUIDE)
                        && !byObject.containsKey(child);
                if (isGuided(child) || (wanted && !recurs(heap.classOf(child), landmark) && isLarge(child))) {
                    add(child, landmark);
                }
                return false;
            });
        }
    }

    private boolean isGuided(int object) {
        return guide != null && guide.isLandmark(object);
    }

    /** Any node of a linked collection reaches all of it, so each would be walked anew. */
    private boolean hasManyElements(int object) {
        return heap.classOf(object).isObjectArray
                ? heap.length(object) > MAX_ELEMENTS
                : jdk.collections.size(object).orElse(0) > MAX_ELEMENTS;
    }

    /** The same holds for the program's own lists, trees and graphs. The JDK's classes recur whenever they nest. */
    private boolean recurs(HeapClass type, Landmark parent) {
        for (Landmark above = parent; above != null; above = type.isJdk ? null : above.parent) {
            if (heap.classOf(above.object).equals(type) && !type.isArray) {
                return true;
            }
        }
        return false;
    }

    /**
     * Telling objects apart costs an id for each, so the first look counts an object as often as it meets it. That makes
     * anything with a cycle seem large, such as each idle executor, which the second look corrects.
     */
    private boolean isLarge(int object) {
        if (exceedsSmall(object, false) && exceedsSmall(object, true)) {
            large.set(object);
        }
        return large.get(object);
    }

    private boolean exceedsSmall(int object, boolean onlyDistinct) {
        distinct = onlyDistinct;
        count = 0;
        bytes = 0;
        boolean exceeds = probe(object);
        for (int i = 0; i < count && !exceeds; i++) {
            exceeds = anyChild(probed[i], probe);
        }
        return exceeds;
    }

    /** Counts an object and queues it, and returns whether that is too much for a small one. */
    private boolean probe(int peeked) {
        int object = distinct ? heap.keep(peeked) : heap.hold(peeked, count);
        for (int i = 0; distinct && i < count; i++) {
            if (probed[i] == object) {
                return false;
            }
        }
        bytes += heap.shallowSize(object);
        if (count == SMALL_OBJECTS || bytes > SMALL_BYTES || (distinct && large.get(object))) {
            return true;
        }
        probed[count++] = object;
        return false;
    }

    /** Tests what an object refers to, apart from what is skipped, until the test passes. */
    private boolean anyChild(int object, IntPredicate test) {
        ClassTraits of = traits.of(object);
        if (of.threadLocal && rules.valuesOf(heap.find(object)).stream().anyMatch(value -> passes(value, test))) {
            return true;
        }
        for (int i = 0, length = of.type.isObjectArray ? heap.length(object) : 0; i < length; i++) {
            if (passes(heap.peekElement(object, i), test)) {
                return true;
            }
        }
        for (HeapField field : of.references) {
            if (passes(heap.peek(object, field), test)) {
                return true;
            }
        }
        return false;
    }

    private boolean isWanted(int object, ClassTraits of) {
        return of.target || (of.mayUseJvm && rules.usesJvmMemory(object));
    }

    private boolean passes(int child, IntPredicate test) {
        if (child == Heap.NULL) {
            return false;
        }
        ClassTraits of = traits.of(child);
        metTarget = metTarget || isWanted(child, of);
        return !of.skipped && test.test(child);
    }
}
