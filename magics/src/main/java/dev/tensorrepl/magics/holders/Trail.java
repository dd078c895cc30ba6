package dev.tensorrepl.magics.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.session.RawFields;
import dev.tensorrepl.tensor.Tensor;
import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.EnumMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A search's position: a node, and the route to it. Inside the JDK's objects the route stands still, and the trail
 * remembers enough to name the element at which it comes out.
 *
 * @param container the object at which the route last moved
 * @param owner the object that refers to this node from inside the JDK, or null outside
 * @param hops how many linked nodes were passed from the first one, or, negated, from beyond the last
 */
record Trail(
        Node node,
        Route route,
        @Nullable Object container,
        @Nullable Object owner,
        int hops) {
    private static final Set<String> MAP_NODES = Set.of(
            "HashMap$Node",
            "TreeMap$Entry",
            "Hashtable$Entry",
            "WeakHashMap$Entry",
            "ConcurrentHashMap$Node",
            "ConcurrentSkipListMap$Node");

    /** Fields by their class's short name, and how a user reads them. */
    private static final Map<String, String> GETTERS = Map.ofEntries(
            Map.entry("Optional.value", ".get()"),
            Map.entry("AtomicReference.value", ".get()"),
            Map.entry("AtomicStampedReference$Pair.reference", ".getReference()"),
            Map.entry("AtomicMarkableReference$Pair.reference", ".getReference()"),
            Map.entry("Reference.referent", ".get()"),
            Map.entry("CompletableFuture.result", ".get()"),
            Map.entry("FutureTask.outcome", ".get()"),
            Map.entry("ForkJoinTask$AdaptedCallable.result", ".get()"),
            Map.entry("ForkJoinTask$AdaptedInterruptibleCallable.result", ".get()"),
            Map.entry("RecursiveTask.result", ".get()"),
            Map.entry("Throwable.cause", ".getCause()"),
            Map.entry("ArrayList$SubList.root", " -> whole list"),
            Map.entry("AbstractList$SubList.root", " -> whole list"),
            Map.entry("ImmutableCollections$SubList.root", " -> whole list"));

    static Trail at(Node node, Route route) {
        return new Trail(node, route, node.object, null, 0);
    }

    Trail along(Edge edge) {
        Object from = node.object;
        Field field = edge.field;
        if (from == null) {
            return at(edge.target, route);
        }
        Route next;
        if (edge.index == Edge.ON_CELL_THREAD || edge.index == Edge.ON_OTHER_THREAD) {
            next = route.then(edge.index == Edge.ON_CELL_THREAD ? ".get()" : ".get() on another thread", null);
        } else if (field == null) {
            next = outOfArray((Object[]) from, edge);
        } else if (Graph.isJdk(field.getDeclaringClass())) {
            next = outOfJdk(from, field);
        } else {
            next = outOfUsers(field);
        }
        if (next != null) {
            return at(edge.target, next);
        }
        Object target = edge.target.object;
        if (target != null && !Graph.isJdk(target.getClass())) {
            boolean named = !(target instanceof Tensor
                    || target instanceof Object[]
                    || target.getClass().isHidden());
            return target instanceof Object[]
                    ? new Trail(edge.target, route, container, from, 0)
                    : at(edge.target, named ? route.then(" -> " + Keys.typeName(target), null) : route);
        }
        return new Trail(edge.target, route, container, from, hopsAfter(field));
    }

    private Route outOfUsers(Field field) {
        String name = field.getName();
        if (field.getDeclaringClass().isHidden()) {
            return route.then(" -> captured", null);
        } else if (name.startsWith("val$") || name.startsWith("$JShell$capture$")) {
            return route.then(" -> captured " + name.substring(name.lastIndexOf('$') + 1), field);
        }
        return route.then(name.startsWith("this$") ? " -> outer" : "." + name, field);
    }

    private @Nullable Route outOfArray(Object[] array, Edge edge) {
        int index = edge.index;
        Object target = edge.target.object;
        return switch (owner) {
            case null -> route.element(index);
            case ArrayDeque<?> _ -> fromHead(array, index, "head");
            case ArrayBlockingQueue<?> _ -> fromHead(array, index, "takeIndex");
            case List<?> _, AtomicReferenceArray<?> _ -> container instanceof Set<?> ? member() : route.element(index);
            case EnumMap<?, ?> _ -> entry(((Object[]) requireNonNull(RawFields.read(owner, "keyUniverse")))[index]);
            case Map<?, ?> _
            when array.getClass() == Object[].class -> index % 2 == 0 ? key() : entry(array[index - 1]);
            case Collection<?> _ -> member();
            default -> target instanceof Tensor ? member() : null;
        };
    }

    private @Nullable Route outOfJdk(Object from, Field field) {
        Class<?> declaring = field.getDeclaringClass();
        String type = declaring.getName().substring(declaring.getPackageName().length() + 1);
        String name = field.getName();
        String getter = GETTERS.get(type + "." + name);
        if (getter != null) {
            return route.then(getter, null);
        }
        boolean isValue = name.equals("value") || name.equals("val");
        if ((isValue || name.equals("key")) && (from instanceof Map.Entry<?, ?> || MAP_NODES.contains(type))) {
            if (owner == null || !MAP_NODES.contains(type)) {
                return route.then(isValue ? ".getValue()" : ".getKey()", null);
            }
            return !isValue
                    ? key()
                    : entry(from instanceof Reference<?> weak ? weak.get() : RawFields.read(from, "key"));
        }
        if (from instanceof Map<?, ?> && name.matches("[kv]0?")) {
            return name.startsWith("k") ? key() : entry(RawFields.read(from, name.replace('v', 'k')));
        }
        if (from instanceof Collection<?> && name.matches("e[01]|element")) {
            return from instanceof List<?> ? route.element(name.equals("e1") ? 1 : 0) : member();
        }
        if (name.equals("item")) {
            return type.equals("LinkedList$Node") && container instanceof LinkedList<?> list
                    ? route.element(hops >= 0 ? hops : hops + (Integer) requireNonNull(RawFields.read(list, "size")))
                    : member();
        }
        return null;
    }

    private int hopsAfter(@Nullable Field field) {
        return switch (field == null ? "" : field.getName()) {
            case "next" -> hops + 1;
            case "prev" -> hops - 1;
            case "last" -> -1;
            default -> 0;
        };
    }

    private Route fromHead(Object[] ring, int index, String headField) {
        int head = (Integer) requireNonNull(RawFields.read(requireNonNull(owner), headField));
        return route.element(Math.floorMod(index - head, ring.length));
    }

    private Route member() {
        return route.element(-1);
    }

    private Route key() {
        return container instanceof Map<?, ?> ? route.then(".keySet()", null).element(-1) : member();
    }

    private Route entry(@Nullable Object key) {
        return route.entry(Keys.describe(key));
    }
}
