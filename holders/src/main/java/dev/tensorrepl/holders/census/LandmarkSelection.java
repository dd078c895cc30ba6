package dev.tensorrepl.holders.census;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Chooses the landmarks: breadth first from the roots, through large objects that have few references. */
final class LandmarkSelection {
    private static final int MAX_LANDMARKS = 16_000;
    private static final int MAX_DEPTH = 24;
    private static final int MAX_ELEMENTS = 128;
    private static final int SMALL_OBJECTS = 128;
    private static final long SMALL_BYTES = 32 * Bytes.KIB;

    /** These are in the order of their labels, which start at 1. */
    final List<Landmark> landmarks = new ArrayList<>();

    final Map<Integer, Landmark> byObject = new HashMap<>();

    /** The values of roots that got no landmark. */
    final List<Integer> rest = new ArrayList<>();

    private final JdkLayout jdk;
    private final Heap heap;
    private final ClassTraits.Table traits;
    private final Census.Rules rules;
    private int probed;
    private long probedBytes;

    LandmarkSelection(
            JdkLayout jdk, ClassTraits.Table traits, Census.Rules rules, List<Integer> named, List<Integer> others) {
        this.jdk = jdk;
        this.heap = jdk.heap;
        this.traits = traits;
        this.rules = rules;
        named.forEach(value -> addRoot(value, true));
        others.forEach(value -> addRoot(value, false));
        for (int i = 0; i < landmarks.size(); i++) {
            rules.checkInterrupt();
            open(landmarks.get(i));
        }
        landmarks.add(new Landmark(Heap.NULL, landmarks.size() + 1, null));
    }

    private void addRoot(int value, boolean named) {
        if (!traits.of(value).skipped && !((named || isLarge(value)) && add(value, null))) {
            rest.add(value);
        }
    }

    private boolean add(int object, @Nullable Landmark parent) {
        if (!byObject.containsKey(object) && landmarks.size() < MAX_LANDMARKS) {
            Landmark landmark = new Landmark(object, landmarks.size() + 1, parent);
            landmarks.add(landmark);
            byObject.put(object, landmark);
        }
        return byObject.containsKey(object);
    }

    private void open(Landmark landmark) {
        int object = landmark.object;
        landmark.open = landmark.depth < MAX_DEPTH && !traits.of(object).target && !hasManyElements(object);
        if (landmark.open) {
            anyChild(object, peeked -> {
                int child = heap.keep(peeked);
                landmark.children.add(child);
                boolean wanted = landmarks.size() < MAX_LANDMARKS && !byObject.containsKey(child);
                if (wanted && !recurs(heap.classOf(child), landmark) && isLarge(child)) {
                    add(child, landmark);
                }
                return false;
            });
        }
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

    /** An object that is met twice counts twice, so whatever is in a cycle is large. */
    private boolean isLarge(int object) {
        probed = 0;
        probedBytes = 0;
        return probe(object);
    }

    private boolean probe(int peeked) {
        probedBytes += heap.shallowSize(peeked);
        return ++probed > SMALL_OBJECTS
                || probedBytes > SMALL_BYTES
                || (!traits.of(peeked).leaf && anyChild(heap.hold(peeked, probed), this::probe));
    }

    /** Tests what an object refers to, apart from what is skipped, until the test passes. */
    private boolean anyChild(int object, IntPredicate test) {
        ClassTraits of = traits.of(object);
        for (int value : of.threadLocal ? rules.valuesOf(heap.find(object)) : List.<Integer>of()) {
            if (passes(value, test)) {
                return true;
            }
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

    private boolean passes(int child, IntPredicate test) {
        return child != Heap.NULL && !traits.of(child).skipped && test.test(child);
    }
}
