package dev.tensorrepl.nn;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.tensor.Tensor;
import java.lang.ref.Reference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedCollection;
import java.util.SequencedMap;
import java.util.Set;
import java.util.Spliterator;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The arrays, collections, maps and records in which a layer may keep its parts. */
final class Containers {
    /** The launcher allows this, and a plain program need not. */
    private static final boolean READS_RAW_FIELDS =
            Object.class.getModule().isExported("jdk.internal.misc", RawFields.class.getModule());

    /**
     * @param key in a state dict
     * @param step in Java
     */
    record Element(String key, String step, @Nullable Object value) {}

    private Containers() {}

    /** Whether a value cannot hold a tensor. */
    static boolean isPlain(Object value) {
        return value instanceof Number
                || value instanceof String
                || value instanceof Character
                || value instanceof Boolean
                || value instanceof Enum
                || (value.getClass().isArray() && !(value instanceof Object[]));
    }

    /** Returns null unless it is a container whose elements have the same keys and order in every run. */
    static @Nullable List<Element> elements(Object value) {
        return switch (value) {
            case Layer _ -> null;
            case Object[] array -> numbered(Arrays.asList(array));
            case SequencedCollection<?> items -> numbered(items);
            case Collection<?> items
            when !(items instanceof Set) && items.spliterator().hasCharacteristics(Spliterator.ORDERED) ->
                numbered(items);
            case Optional<?> optional -> List.of(new Element("", ".get()", optional.orElse(null)));
            case Map<?, ?> map
            when map.keySet().stream().allMatch(key -> key != null && (isPlain(key) || key instanceof Record)) ->
                named(map);
            case Record _ ->
                Member.fields(value).stream()
                        .map(field ->
                                new Element(field.getName(), "." + field.getName() + "()", Member.read(field, value)))
                        .toList();
            default -> null;
        };
    }

    /** Returns all that an object is seen to refer to, in no order. */
    static Stream<Object> contents(Object value) {
        Stream<?> inside = switch (value) {
            case Object[] array -> Arrays.stream(array);
            case Collection<?> items -> items.stream();
            case Map<?, ?> map -> Stream.of(map.keySet(), map.values());
            case Map.Entry<?, ?> entry -> Stream.of(entry.getKey(), entry.getValue());
            case Optional<?> optional -> optional.stream();
            case AtomicReference<?> reference -> Stream.ofNullable(reference.get());
            case Reference<?> reference -> Stream.ofNullable(reference.get());
            case AtomicReferenceArray<?> array ->
                IntStream.range(0, array.length()).mapToObj(array::get);
            case Future<?> future when future.state() == Future.State.SUCCESS -> Stream.ofNullable(future.resultNow());
            // The JDK's own lambdas, such as those of andThen, are closed to reflection.
            case Object lambda
            when lambda.getClass().isHidden() && lambda.getClass().getClassLoader() == null && READS_RAW_FIELDS ->
                RawFields.declaredBy(lambda.getClass(), false).stream().map(field -> field.get(lambda));
            default ->
                value.getClass().getModule().isNamed()
                                && value.getClass().getName().startsWith("java")
                        ? Stream.empty()
                        : Member.fields(value).stream()
                                .filter(field -> !Modifier.isTransient(field.getModifiers()))
                                .map(field -> Member.read(field, value));
        };
        return inside.filter(Objects::nonNull).map(Object.class::cast);
    }

    /**
     * The value with each tensor in it changed. A container is copied if anything in it changes, and is never written to.
     *
     * @throws ReflectiveOperationException if one cannot be copied
     */
    @SuppressWarnings("ReferenceEquality") // Equal lists may have different tensors.
    static @Nullable Object withTensors(
            @Nullable Object value, UnaryOperator<Tensor> change, IdentityHashMap<Object, Object> copies)
            throws ReflectiveOperationException {
        if (value instanceof Tensor tensor) {
            return change.apply(tensor);
        } else if (value == null || isPlain(value) || copies.putIfAbsent(value, value) != null) {
            return value == null ? null : copies.getOrDefault(value, value);
        }
        List<Element> elements = requireNonNullElse(elements(value), List.of());
        IdentityHashMap<@Nullable Object, @Nullable Object> changed = new IdentityHashMap<>();
        for (Element element : elements) {
            Object fresh = withTensors(element.value, change, copies);
            if (fresh != element.value) {
                changed.put(element.value, fresh);
            }
        }
        if (!changed.isEmpty()) {
            copies.put(value, copy(value, element -> changed.getOrDefault(element, element)));
        }
        return copies.get(value);
    }

    @SuppressWarnings("unchecked") // The copy has the same kinds of element.
    private static Object copy(Object container, UnaryOperator<@Nullable Object> change)
            throws ReflectiveOperationException {
        return switch (container) {
            case Object[] array -> {
                @Nullable Object[] copy = array.clone();
                Arrays.setAll(copy, i -> change.apply(array[i]));
                yield copy;
            }
            case Optional<?> optional -> optional.map(change);
            case Collection<?> items -> {
                var copy = (Collection<@Nullable Object>)
                        emptyLike(items, items instanceof Set ? new LinkedHashSet<>() : new ArrayList<>());
                items.forEach(item -> copy.add(change.apply(item)));
                yield copy;
            }
            case Map<?, ?> map -> {
                var copy = (Map<Object, @Nullable Object>)
                        switch (map) {
                            case TreeMap<?, ?> sorted -> sorted.clone();
                            case EnumMap<?, ?> byConstant -> byConstant.clone();
                            default -> emptyLike(map, new LinkedHashMap<>());
                        };
                entries(map).forEach(entry -> copy.put(entry.getKey(), change.apply(entry.getValue())));
                yield copy;
            }
            default -> {
                RecordComponent[] components = container.getClass().getRecordComponents();
                @Nullable Object[] values = new Object[components.length];
                for (int i = 0; i < values.length; i++) {
                    Field field = container.getClass().getDeclaredField(components[i].getName());
                    field.setAccessible(true);
                    values[i] = change.apply(Member.read(field, container));
                }
                Constructor<?> canonical = container
                        .getClass()
                        .getDeclaredConstructor(Stream.of(components)
                                .map(RecordComponent::getType)
                                .toArray(Class<?>[]::new));
                canonical.setAccessible(true);
                yield canonical.newInstance(values);
            }
        };
    }

    /** The JDK's immutable collections have no constructor, and no field can be of their classes. */
    private static Object emptyLike(Object container, Object otherwise) throws ReflectiveOperationException {
        return Modifier.isPublic(container.getClass().getModifiers())
                        && container.getClass().getClassLoader() == null
                ? container.getClass().getConstructor().newInstance()
                : otherwise;
    }

    private static List<Element> numbered(Collection<?> items) {
        List<Element> elements = new ArrayList<>();
        int index = 0;
        for (Object item : items) {
            if (item != null && !isPlain(item)) {
                elements.add(new Element(String.valueOf(index), "[" + index + "]", item));
            }
            index++;
        }
        return elements;
    }

    private static List<Element> named(Map<?, ?> map) {
        return entries(map)
                .filter(entry -> entry.getValue() != null && !isPlain(entry.getValue()))
                .map(entry -> new Element(
                        String.valueOf(entry.getKey()),
                        "[" + PlainText.quoted(String.valueOf(entry.getKey())) + "]",
                        entry.getValue()))
                .toList();
    }

    /** {@code Map.of}, and a hash table of an enum's constants, have another order in each run, which would mix up an optimizer's state. */
    private static Stream<? extends Map.Entry<?, ?>> entries(Map<?, ?> map) {
        boolean varies = map.getClass().getName().startsWith("java.util.ImmutableCollections")
                || (!(map instanceof SequencedMap || map instanceof EnumMap)
                        && map.keySet().stream().anyMatch(key -> key instanceof Enum || key instanceof Record));
        Stream<? extends Map.Entry<?, ?>> entries = map.entrySet().stream();
        return varies ? entries.sorted(Comparator.comparing(entry -> String.valueOf(entry.getKey()))) : entries;
    }
}
