package dev.tensorrepl.holders.census;

import dev.tensorrepl.common.RawMemory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one census knows of each class that it meets. */
final class Shapes {
    static final class Shape {
        final Class<?> type;
        final ClassLayout layout;
        final boolean skipped;
        final boolean target;
        final boolean threadLocal;
        final boolean leaf;

        /** Of the objects that the current landmark has reached. */
        long bytes;

        private Shape(Class<?> type, Census.Rules rules) {
            this.type = type;
            this.layout = ClassLayout.of(type);
            this.target = rules.mayBeTarget(type);
            this.skipped = layout.opaque || rules.skips(type);
            this.threadLocal = ThreadLocal.class.isAssignableFrom(type);
            this.leaf = layout.offsets.length == 0 && !threadLocal && !Object[].class.isAssignableFrom(type);
        }
    }

    private final Census.Rules rules;
    private final Map<Class<?>, Shape> all = new HashMap<>();
    private final @Nullable Shape[] recent = new Shape[1 << 10];

    Shapes(Census.Rules rules) {
        this.rules = rules;
    }

    Shape of(Object object) {
        Class<?> type = object.getClass();
        int slot = type.hashCode() & (recent.length - 1);
        Shape shape = recent[slot];
        if (shape == null || shape.type != type) {
            shape = all.computeIfAbsent(type, _ -> new Shape(type, rules));
            recent[slot] = shape;
        }
        return shape;
    }

    /** All that an object refers to. For one with few references. */
    List<Object> children(Object object) {
        Shape shape = of(object);
        List<@Nullable Object> children = new ArrayList<>(shape.threadLocal ? rules.valuesOf(object) : List.of());
        if (object instanceof Object[] elements) {
            Collections.addAll(children, elements);
        }
        for (long offset : shape.layout.offsets) {
            children.add(RawMemory.reference(object, offset));
        }
        return children.stream()
                .flatMap(Stream::ofNullable)
                .filter(child -> !of(child).skipped)
                .toList();
    }
}
