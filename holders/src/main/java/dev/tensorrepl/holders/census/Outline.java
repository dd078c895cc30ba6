package dev.tensorrepl.holders.census;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.RawFields;
import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Chooses the landmarks: breadth first from the roots, through large objects that have few references. */
final class Outline {
    private static final int MAX_LANDMARKS = 16_000;
    private static final int MAX_DEPTH = 24;
    private static final int MAX_ELEMENTS = 128;
    private static final int SMALL_OBJECTS = 128;
    private static final long SMALL_BYTES = 32 * Bytes.KIB;

    /** In the order of their labels, which start at 1. */
    final List<Landmark> landmarks = new ArrayList<>();

    final IdentityHashMap<Object, Landmark> byObject = new IdentityHashMap<>();

    /** The values of roots that got no landmark. */
    final List<Object> rest = new ArrayList<>();

    private final Shapes shapes;
    private int probed;
    private long probedBytes;

    Outline(Shapes shapes, List<Object> named, List<Object> others, Runnable checkInterrupt) {
        this.shapes = shapes;
        named.forEach(value -> addRoot(value, true));
        others.forEach(value -> addRoot(value, false));
        for (int i = 0; i < landmarks.size(); i++) {
            checkInterrupt.run();
            open(landmarks.get(i));
        }
        landmarks.add(new Landmark(null, landmarks.size() + 1, null));
    }

    private void addRoot(Object value, boolean named) {
        if (!shapes.of(value).skipped && !((named || isLarge(value)) && add(value, null))) {
            rest.add(value);
        }
    }

    private boolean add(Object object, @Nullable Landmark parent) {
        if (!byObject.containsKey(object) && landmarks.size() < MAX_LANDMARKS) {
            Landmark landmark = new Landmark(object, landmarks.size() + 1, parent);
            landmarks.add(landmark);
            byObject.put(object, landmark);
        }
        return byObject.containsKey(object);
    }

    private void open(Landmark landmark) {
        Object object = requireNonNull(landmark.object);
        landmark.open = landmark.depth < MAX_DEPTH && !shapes.of(object).target && !hasManyElements(object);
        if (landmark.open) {
            for (Object child : shapes.children(object)) {
                if (!recurs(child.getClass(), landmark) && isLarge(child)) {
                    add(child, landmark);
                }
            }
        }
    }

    /** Any node of a linked collection reaches all of it, so each would be walked anew. */
    private static boolean hasManyElements(Object object) {
        return object instanceof Object[] array
                ? array.length > MAX_ELEMENTS
                : (object instanceof Collection<?> || object instanceof Map<?, ?>)
                        && RawFields.along(object, "size") instanceof Integer size
                        && size > MAX_ELEMENTS;
    }

    /** The same holds for the program's own lists, trees and graphs. The JDK's classes recur whenever they nest. */
    private static boolean recurs(Class<?> type, Landmark parent) {
        for (Landmark above = parent; above != null; above = type.getClassLoader() == null ? null : above.parent) {
            if (requireNonNull(above.object).getClass() == type && !type.isArray()) {
                return true;
            }
        }
        return false;
    }

    /** An object that is met twice counts twice, so whatever is in a cycle is large. */
    private boolean isLarge(Object object) {
        probed = 0;
        probedBytes = 0;
        return probe(object);
    }

    private boolean probe(Object object) {
        Shapes.Shape shape = shapes.of(object);
        probedBytes += shape.layout.sizeOf(object);
        if (++probed > SMALL_OBJECTS || probedBytes > SMALL_BYTES) {
            return true;
        }
        if (!shape.leaf) {
            for (Object child : shapes.children(object)) {
                if (probe(child)) {
                    return true;
                }
            }
        }
        return false;
    }
}
