package dev.tensorrepl.session.editing;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.common.RawObjects;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces each reachable object of an obsolete class with one of its successor, which has the same values in its fields
 * and the same identity hash. Nothing changes before {@link #commit}, and no code of the objects runs.
 */
public final class Migration {
    /** These lead only to the JVM's and our own records, which must go on describing the old classes. */
    private static final Pattern OPAQUE = Pattern.compile(
            "java\\.lang\\.(Class|Module|ThreadGroup|String|(reflect|invoke)\\..*)|dev\\.tensorrepl\\.(memory|session)\\..*");

    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(Object[].class);

    /**
     * Where the search starts. A class stands for its static fields.
     *
     * @param cell the one that declared it, such as {@code cell 2}
     */
    public record Root(String name, Object value, @Nullable String cell) {}

    /** An old object that something still refers to, because its field cannot hold the one that replaced it. */
    record Leftover(WeakReference<Object> old, WeakReference<Object> replacement) {}

    private final Successors successors;
    private final List<Leftover> leftovers;
    private final Consumer<Object> escape;
    private final IdentityHashMap<Object, Object> earlier = new IdentityHashMap<>();
    private final Map<Class<?>, List<RawFields.Ref>> references = new HashMap<>();
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final List<Object> holders = new ArrayList<>();
    private final List<Object> enumCollections = new ArrayList<>();

    /** Constants of an enum that has made its new ones itself. */
    private final Set<Object> matchedByName = Collections.newSetFromMap(new IdentityHashMap<>());

    /** The obsolete objects, each with the first root that leads to it. */
    private final IdentityHashMap<Object, Root> obsolete = new IdentityHashMap<>();

    private final IdentityHashMap<Object, Object> replacements = new IdentityHashMap<>();

    /** @param escape stops the counting of an object that a new one is about to share */
    Migration(Successors successors, List<Leftover> leftovers, Consumer<Object> escape) {
        this.escape = escape;
        this.successors = successors;
        this.leftovers = leftovers;
        for (Leftover leftover : leftovers) {
            Object old = leftover.old.get();
            Object replacement = leftover.replacement.get();
            if (old != null && replacement != null) {
                earlier.put(old, replacement);
            }
        }
    }

    /** What stands for a value now. */
    public Object replacement(Object value) {
        Object latest = earlier.getOrDefault(value, value);
        return replacements.getOrDefault(latest, latest);
    }

    /** Whether the values of a type could be carried over, as far as that type tells. */
    public boolean covers(Type type) {
        return successors.covers(type);
    }

    /** Finds the obsolete objects that a root leads to. */
    void search(Root root) {
        Deque<Object> pending = new ArrayDeque<>();
        Consumer<Object> reach = value -> {
            Object latest = earlier.getOrDefault(value, value);
            if ((isObsolete(latest)
                            || latest instanceof Object[]
                            || !references(latest).isEmpty())
                    && seen.add(latest)) {
                pending.push(latest);
            }
        };
        if (root.value instanceof Class<?> type && Wrappers.isInCell(type)) {
            holders.add(type);
            RawFields.declaredBy(type, true)
                    .forEach(field -> Optional.ofNullable(field.get(type)).ifPresent(reach));
        } else {
            reach.accept(root.value);
        }
        while (!pending.isEmpty()) {
            Object object = pending.pop();
            if (isObsolete(object)) {
                obsolete.put(object, root);
            } else if (object instanceof EnumMap || object instanceof EnumSet) {
                enumCollections.add(object);
            }
            boolean holds = false;
            for (Object value : valuesOf(object)) {
                if (value != null) {
                    holds |= isObsolete(value);
                    reach.accept(value);
                }
            }
            if (holds) {
                holders.add(object);
            }
        }
    }

    /**
     * Makes the new objects, still empty.
     *
     * @param initialize runs a class's static initializer, and may fail
     * @param keepsStatics whether a class's static fields are carried over, so that an enum's constants are ordinary objects
     */
    void prepare(Consumer<Class<?>> initialize, Predicate<Class<?>> keepsStatics) {
        for (Object old : obsolete.keySet()) {
            if (old instanceof Enum<?> constant && !keepsStatics.test(constant.getDeclaringClass())) {
                matchByName(constant, initialize);
                continue;
            }
            Class<?> next = successors.of(old.getClass());
            if (next != null && old instanceof Object[] array) {
                replacements.put(old, Array.newInstance(next.componentType(), array.length));
            } else if (next != null && !Modifier.isAbstract(next.getModifiers())) {
                initialize.accept(next);
                replacements.put(old, RawObjects.allocate(next));
            }
        }
        while (replacements.entrySet().removeIf(pair -> !fits(pair.getKey(), pair.getValue()))) {
            // Leaving one object as it is may keep its holders from being replaced too.
        }
    }

    /** Fills the new objects, and puts them in the place of the old ones. */
    void commit() {
        replacements.forEach((old, replacement) -> {
            RawObjects.copyIdentityHash(old, replacement);
            if (!matchedByName.contains(old)) {
                fill(old, replacement);
            }
        });
        Set<Object> stillHeld = Collections.newSetFromMap(new IdentityHashMap<>());
        stillHeld.addAll(earlier.keySet());
        holders.stream()
                .filter(holder -> !replacements.containsKey(holder))
                .forEach(holder -> redirect(holder, stillHeld));
        leftovers.clear();
        stillHeld.forEach(
                old -> leftovers.add(new Leftover(new WeakReference<>(old), new WeakReference<>(replacement(old)))));
    }

    /** These go by ordinals, which an edit may change. Call it once the new enums have their constants. */
    void rebuildEnumCollections() {
        for (Object old : enumCollections) {
            if (RawFields.along(old, old instanceof EnumMap ? "keyType" : "elementType") instanceof Class<?> type) {
                Class<?> next = successors.of(type);
                Object rebuilt = next == null || next.equals(type) ? null : rebuilt(old, next);
                if (rebuilt != null && rebuilt.getClass().equals(old.getClass())) {
                    for (RawFields.Ref field : successors.fields(old.getClass()).values()) {
                        field.copyTo(rebuilt, field, old);
                        Optional.ofNullable(field.get(rebuilt))
                                .ifPresent(value -> field.replace(old, field.get(old), value));
                    }
                }
            }
        }
    }

    /** Returns null if it has a constant that is gone. */
    @SuppressWarnings("unchecked")
    private <E extends Enum<E>> @Nullable Object rebuilt(Object old, Class<?> next) {
        Class<E> type = (Class<E>) next;
        if (!(old instanceof Map<?, ?> map ? map.keySet() : (Set<?>) old)
                .stream().allMatch(key -> fitsInto(type, key))) {
            return null;
        } else if (old instanceof Map<?, ?> map) {
            EnumMap<E, Object> rebuilt = new EnumMap<>(type);
            map.forEach((key, value) -> rebuilt.put(type.cast(replacement(key)), value));
            return rebuilt;
        }
        EnumSet<E> rebuilt = EnumSet.noneOf(type);
        ((Set<?>) old).forEach(key -> rebuilt.add(type.cast(replacement(key))));
        return rebuilt;
    }

    /** The wrappers of which objects remain, each with the first root that leads to one. */
    Map<String, Root> remaining() {
        return rootsOf(object -> !replacements.containsKey(object));
    }

    /** The wrappers of all obsolete objects, replaced or not, each with the first root that leads to one. */
    Map<String, Root> found() {
        return rootsOf(_ -> true);
    }

    /** Whether a class's static fields lead to an object that passes a test. */
    boolean staticsLeadTo(Class<?> type, Predicate<Object> wanted) {
        Set<Object> reached = Collections.newSetFromMap(new IdentityHashMap<>());
        Deque<Object> pending = new ArrayDeque<>();
        pending.push(RawFields.declaredBy(type, true).stream()
                .map(field -> field.get(type))
                .toArray());
        while (!pending.isEmpty() && !wanted.test(pending.element())) {
            Stream.of(valuesOf(pending.pop()))
                    .filter(value -> value != null && reached.add(value))
                    .forEach(pending::add);
        }
        return !pending.isEmpty();
    }

    private Map<String, Root> rootsOf(Predicate<Object> counts) {
        Map<String, Root> roots = new HashMap<>();
        obsolete.forEach((object, root) -> {
            String wrapper = Wrappers.around(object.getClass().getName());
            if (wrapper != null && counts.test(object)) {
                roots.putIfAbsent(wrapper, root);
            }
        });
        return roots;
    }

    private boolean isObsolete(Object value) {
        return !value.getClass().equals(successors.of(value.getClass()));
    }

    private void matchByName(Enum<?> old, Consumer<Class<?>> initialize) {
        Class<?> next = successors.of(old.getDeclaringClass());
        if (next != null) {
            initialize.accept(next);
            matchedByName.add(old);
            Stream.of(next.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(old.name()))
                    .forEach(constant -> replacements.put(old, constant));
        }
    }

    private List<RawFields.Ref> references(Object object) {
        return references.computeIfAbsent(
                object.getClass(),
                type -> (OPAQUE.matcher(type.getName()).matches() && !(object instanceof Thread))
                                || object instanceof ClassLoader
                        ? List.of()
                        : successors.fields(type).values().stream()
                                .filter(field -> !field.field().getType().isPrimitive())
                                .toList());
    }

    private @Nullable Object[] valuesOf(Object object) {
        return object instanceof Object[] array
                ? array
                : references(object).stream().map(field -> field.get(object)).toArray();
    }

    private boolean fits(Object old, Object replacement) {
        if (old instanceof Object[] array) {
            return Stream.of(array)
                    .allMatch(element -> fitsInto(replacement.getClass().componentType(), element));
        }
        return matchedByName.contains(old)
                || pairs(old, replacement)
                        .allMatch(pair -> fitsInto(pair.to.field().getType(), pair.from.get(old)));
    }

    private boolean fitsInto(Class<?> type, @Nullable Object value) {
        return value == null || type.isInstance(replacement(value));
    }

    private record Pair(RawFields.Ref from, RawFields.Ref to) {}

    private Stream<Pair> pairs(Object old, Object replacement) {
        Map<String, RawFields.Ref> to = successors.fields(replacement.getClass());
        return successors.fields(old.getClass()).entrySet().stream()
                .map(field -> new Pair(field.getValue(), requireNonNull(to.get(field.getKey()))));
    }

    private void fill(Object old, Object replacement) {
        escape.accept(old);
        if (old instanceof Object[] array) {
            Arrays.setAll((Object[]) replacement, i -> array[i] == null ? null : replacement(array[i]));
            return;
        }
        pairs(old, replacement).forEach(pair -> {
            Object value = pair.from.get(old);
            if (value != null) {
                escape.accept(value);
                pair.to.replace(replacement, null, replacement(value));
            } else {
                pair.from.copyTo(old, pair.to, replacement);
            }
        });
    }

    private void redirect(Object holder, Set<Object> stillHeld) {
        if (holder instanceof Object[] array) {
            for (int i = 0; i < array.length; i++) {
                Object old = array[i];
                if (old != null
                        && isReplaced(old)
                        && !(fitsInto(array.getClass().componentType(), old)
                                && ELEMENT.compareAndSet(array, i, old, replacement(old)))) {
                    stillHeld.add(old);
                }
            }
            return;
        }
        for (RawFields.Ref field :
                holder instanceof Class<?> type ? RawFields.declaredBy(type, true) : references(holder)) {
            Object old = field.get(holder);
            if (old != null && isReplaced(old) && !field.replace(holder, old, replacement(old))) {
                stillHeld.add(old);
            }
        }
    }

    public boolean hasReplacements() {
        return !replacements.isEmpty();
    }

    public boolean isReplaced(Object value) {
        return replacements.containsKey(value) || earlier.containsKey(value);
    }
}
