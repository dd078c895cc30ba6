package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawFields;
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
 * A search's position: a node, and the path to it. Inside the JDK's objects the path stands still, and the cursor
 * remembers enough to name the element at which it comes out.
 *
 * @param container the object at which the path last moved
 * @param owner the object that refers to this node from inside the JDK, or null outside
 * @param hops how many linked nodes were passed from the first one, or, negated, from beyond the last
 */
record PathCursor(
        Node node,
        ReferencePath path,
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

    static PathCursor at(Node node, ReferencePath path) {
        return new PathCursor(node, path, node.object, null, 0);
    }

    PathCursor along(Edge edge, HeapModel model) {
        Object from = node.object;
        Field field = edge.field;
        if (from == null) {
            // A local variable has no name, so its type stands for one.
            Object local = edge.index == Edge.ON_STACK && !edge.target.described ? edge.target.object : null;
            return at(edge.target, local == null ? path : path.then(" -> " + Keys.typeName(local, model), null));
        }
        ReferencePath next;
        if (edge.index == Edge.INSIDE) {
            next = inside();
        } else if (edge.index == Edge.THREAD_LOCAL || edge.index == Edge.THREAD_LOCAL_ELSEWHERE) {
            next = path.then(edge.index == Edge.THREAD_LOCAL ? ".get()" : ".get() on another thread", null);
        } else if (field == null) {
            next = outOfArray((Object[]) from, edge, model);
        } else if (Origin.isJdk(field.getDeclaringClass())) {
            next = outOfJdk(from, field, model);
        } else {
            next = outOfUsers(field);
        }
        if (next != null) {
            return at(edge.target, next);
        }
        Object target = edge.target.object;
        if (target != null && !Origin.isJdk(target.getClass())) {
            boolean named = !(edge.target.described
                    || target instanceof Object[]
                    || target.getClass().isHidden());
            return target instanceof Object[]
                    ? new PathCursor(edge.target, path, container, from, 0)
                    : at(edge.target, named ? path.then(" -> " + Keys.typeName(target, model), null) : path);
        }
        return new PathCursor(edge.target, path, container, from, hopsAfter(field));
    }

    /** The path to something that lies an unknown way below the node. */
    ReferencePath inside() {
        boolean many =
                container instanceof Collection<?> || container instanceof Map<?, ?> || container instanceof Object[];
        return many ? member() : path.then(" -> ...", null);
    }

    private ReferencePath outOfUsers(Field field) {
        String name = field.getName();
        if (field.getDeclaringClass().isHidden()) {
            return path.then(" -> captured", null);
        } else if (name.startsWith("val$") || name.startsWith("$JShell$capture$")) {
            return path.then(" -> captured " + name.substring(name.lastIndexOf('$') + 1), field);
        }
        return path.then(name.startsWith("this$") ? " -> outer" : "." + name, field);
    }

    private @Nullable ReferencePath outOfArray(Object[] array, Edge edge, HeapModel model) {
        int index = edge.index;
        return switch (owner) {
            case null -> path.element(index);
            case ArrayDeque<?> _ -> fromHead(array, index, "head");
            case ArrayBlockingQueue<?> _ -> fromHead(array, index, "takeIndex");
            case List<?> _, AtomicReferenceArray<?> _ -> container instanceof Set<?> ? member() : path.element(index);
            case EnumMap<?, ?> _ ->
                entry(model, ((Object[]) requireNonNull(RawFields.read(owner, "keyUniverse")))[index]);
            case Map<?, ?> _
            when array.getClass() == Object[].class -> index % 2 == 0 ? key() : entry(model, array[index - 1]);
            case Collection<?> _ -> member();
            default -> edge.target.described ? member() : null;
        };
    }

    private @Nullable ReferencePath outOfJdk(Object from, Field field, HeapModel model) {
        Class<?> declaring = field.getDeclaringClass();
        String type = declaring.getName().substring(declaring.getPackageName().length() + 1);
        String name = field.getName();
        String getter = GETTERS.get(type + "." + name);
        if (getter != null) {
            return path.then(getter, null);
        }
        boolean isValue = name.equals("value") || name.equals("val");
        if ((isValue || name.equals("key")) && (from instanceof Map.Entry<?, ?> || MAP_NODES.contains(type))) {
            if (owner == null || !MAP_NODES.contains(type)) {
                return path.then(isValue ? ".getValue()" : ".getKey()", null);
            }
            return !isValue
                    ? key()
                    : entry(model, from instanceof Reference<?> weak ? weak.get() : RawFields.read(from, "key"));
        }
        if (from instanceof Map<?, ?> && name.matches("[kv]0?")) {
            return name.startsWith("k") ? key() : entry(model, RawFields.read(from, name.replace('v', 'k')));
        }
        if (from instanceof Collection<?> && name.matches("e[01]|element")) {
            return from instanceof List<?> ? path.element(name.equals("e1") ? 1 : 0) : member();
        }
        if (name.equals("item")) {
            return type.equals("LinkedList$Node") && container instanceof LinkedList<?> list
                    ? path.element(hops >= 0 ? hops : hops + (Integer) requireNonNull(RawFields.read(list, "size")))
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

    private ReferencePath fromHead(Object[] ring, int index, String headField) {
        int head = (Integer) requireNonNull(RawFields.read(requireNonNull(owner), headField));
        return path.element(Math.floorMod(index - head, ring.length));
    }

    private ReferencePath member() {
        return path.element(-1);
    }

    private ReferencePath key() {
        return container instanceof Map<?, ?> ? path.then(".keySet()", null).element(-1) : member();
    }

    private ReferencePath entry(HeapModel model, @Nullable Object key) {
        return path.entry(Keys.describe(key, model));
    }
}
