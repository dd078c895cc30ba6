package dev.tensorrepl.nn;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.tensor.Tensor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor or a layer that a layer has in a field.
 *
 * @param key in a state dict, such as {@code blocks.3}
 * @param step in Java, such as {@code .blocks[3]}
 */
record Member(String key, String step, Object value) {
    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            if (type == Layer.class) {
                return List.of();
            }
            List<Field> own = Stream.of(type.getDeclaredFields())
                    .filter(field -> !field.isSynthetic()
                            && !field.getType().isPrimitive()
                            && !Modifier.isStatic(field.getModifiers()))
                    .toList();
            own.forEach(field -> field.setAccessible(true));
            return Stream.concat(get(type.getSuperclass()).stream(), own.stream())
                    .toList();
        }
    };

    /** In the order of the fields, with the elements of lists, arrays and maps. Transient tensors are left out. */
    static List<Member> of(Layer layer) {
        List<Member> members = new ArrayList<>();
        replace(
                layer,
                member -> {
                    members.add(member);
                    return member.value;
                },
                false);
        return members;
    }

    /** Gives each member to a function, and stores what that returns in its place. */
    static void replace(Layer layer, Function<Member, Object> change, boolean withTransient) {
        for (Field field : FIELDS.get(layer.getClass())) {
            if (withTransient || !Modifier.isTransient(field.getModifiers())) {
                try {
                    Object old = field.get(layer);
                    String key = layer.keyOf(field);
                    Object fresh = visit(key, key.isEmpty() ? "" : "." + field.getName(), old, change);
                    if (!isSame(old, fresh)) {
                        field.set(layer, fresh);
                    }
                } catch (IllegalAccessException e) {
                    throw new LinkageError(field.toString(), e);
                }
            }
        }
    }

    /** A list or a map may be immutable, so one that changes is replaced. */
    private static @Nullable Object visit(
            String key, String step, @Nullable Object value, Function<Member, Object> change) {
        String prefix = key.isEmpty() ? "" : key + ".";
        boolean changed = false;
        if (value == null) {
            return null;
        }
        return switch (value) {
            case Tensor _, Layer _ -> change.apply(new Member(key, step, value));
            case Object[] array -> {
                @Nullable Object[] elements = array;
                for (int i = 0; i < elements.length; i++) {
                    elements[i] = visit(prefix + i, step + "[" + i + "]", elements[i], change);
                }
                yield value;
            }
            case List<?> list
            when list.stream().anyMatch(Member::isMember) -> {
                List<@Nullable Object> fresh = new ArrayList<>();
                for (Object element : list) {
                    fresh.add(visit(prefix + fresh.size(), step + "[" + fresh.size() + "]", element, change));
                    changed |= !isSame(element, fresh.getLast());
                }
                yield changed ? fresh : value;
            }
            case Map<?, ?> map
            when map.values().stream().anyMatch(Member::isMember) -> {
                Map<Object, @Nullable Object> fresh =
                        map instanceof SortedMap<?, ?> ? new TreeMap<>() : new LinkedHashMap<>();
                for (Map.Entry<?, ?> entry : map.entrySet()) {
                    fresh.put(
                            entry.getKey(),
                            visit(
                                    prefix + entry.getKey(),
                                    step + "[" + PlainText.quoted(String.valueOf(entry.getKey())) + "]",
                                    entry.getValue(),
                                    change));
                    changed |= !isSame(entry.getValue(), fresh.get(entry.getKey()));
                }
                yield changed ? fresh : value;
            }
            default -> value;
        };
    }

    private static boolean isMember(@Nullable Object value) {
        return value instanceof Tensor
                || value instanceof Layer
                || (value instanceof List<?> inner && inner.stream().anyMatch(Layer.class::isInstance));
    }

    @SuppressWarnings("ReferenceEquality") // Equal lists may have different tensors.
    private static boolean isSame(@Nullable Object a, @Nullable Object b) {
        return a == b;
    }
}
