package dev.tensorrepl.nn;

import dev.tensorrepl.tensor.AbstractOptimizer;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.counting.CountedFields;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor, a layer or another object that a layer has in a field, or in a container there.
 *
 * @param key in a state dict, such as {@code blocks.3}
 * @param step in Java, such as {@code .blocks[3]}
 */
record Member(String key, String step, Object value) {
    private static final String CAPTURED = "val$";

    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            if (type == Layer.class || type.getSuperclass() == null) {
                return List.of();
            }
            Stream<Field> own = Stream.of(type.getDeclaredFields())
                    .filter(field -> (!field.isSynthetic() || isCaptured(field))
                            && !field.getType().isPrimitive()
                            && !Modifier.isStatic(field.getModifiers())
                            && field.trySetAccessible());
            return Stream.concat(get(type.getSuperclass()).stream(), own).toList();
        }
    };

    /**
     * Returns a layer's members in the order of its fields, without the transient ones. Of a local class's captured
     * tensors, only parameters count.
     */
    static List<Member> of(Layer layer) {
        List<Member> members = new ArrayList<>();
        for (Field field : fields(layer)) {
            if (!Modifier.isTransient(field.getModifiers())) {
                String name = field.getName().replace(CAPTURED, "");
                String key = layer.keyOf(name);
                List<Member> found = new ArrayList<>();
                add(
                        key,
                        key.isEmpty() ? "" : "." + name,
                        read(field, layer),
                        Collections.newSetFromMap(new IdentityHashMap<>()),
                        found);
                found.removeIf(member ->
                        isCaptured(field) && member.value instanceof Tensor tensor && !Layer.isParameter(tensor));
                members.addAll(found);
            }
        }
        return members;
    }

    /** Returns the fields that may refer to a tensor, as far as they are open to us. */
    static List<Field> fields(Object owner) {
        return FIELDS.get(owner.getClass());
    }

    /** An array of tensors may come as a copy. */
    static @Nullable Object read(Field field, Object owner) {
        return CountedFields.read(field, owner, true);
    }

    /** Whether some tensor or layer that passes a test can be reached from this member, by any way at all. */
    boolean leadsTo(Predicate<Object> wanted) {
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Deque<Object> unseen = new ArrayDeque<>(List.of(value)); !unseen.isEmpty(); ) {
            Object next = unseen.pop();
            if (next instanceof Tensor || next instanceof Layer) {
                if (wanted.test(next)) {
                    return true;
                }
            } else if (!(next instanceof AbstractOptimizer) && !Containers.isPlain(next) && seen.add(next)) {
                Containers.contents(next).forEach(unseen::push);
            }
        }
        return false;
    }

    private static void add(String key, String step, @Nullable Object value, Set<Object> above, List<Member> members) {
        if (value == null || Containers.isPlain(value) || !above.add(value)) {
            return;
        }
        List<Containers.Element> elements = Containers.elements(value);
        if (elements == null) {
            members.add(new Member(key, step, value));
        } else {
            for (Containers.Element element : elements) {
                String dot = key.isEmpty() || element.key().isEmpty() ? "" : ".";
                add(key + dot + element.key(), step + element.step(), element.value(), above, members);
            }
        }
        above.remove(value);
    }

    private static boolean isCaptured(Field field) {
        return field.getName().startsWith(CAPTURED);
    }
}
