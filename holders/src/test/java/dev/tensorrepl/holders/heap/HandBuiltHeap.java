package dev.tensorrepl.holders.heap;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A heap that a test writes out object by object. A field exists once it is given a value: an {@code int} is a
 * reference, and a {@code long} a primitive. An object takes 16 bytes, and 8 more for each field or reference.
 */
public final class HandBuiltHeap implements Heap {
    private static final class Type extends HeapClass {
        final List<HeapField> fields = new ArrayList<>();

        Type(int index, String name, Type superclass, Class<?> declaration) {
            super(index, name, superclass, declaration, name.matches("(java|jdk|sun)\\..*|byte\\[]"));
        }

        @Override
        public List<HeapField> declaredFields() {
            return fields;
        }

        @Override
        public long shallowSize(int length) {
            return 16 + 8 * instanceFields().count() + (isObjectArray ? 8L : 1L) * length;
        }
    }

    @SuppressWarnings("ArrayRecordComponent")
    private record Instance(Type type, Map<HeapField, Long> values, long[] elements, int length) {}

    private final Map<String, Type> types = new LinkedHashMap<>();
    private final List<Instance> objects = new ArrayList<>(List.of(new Instance(null, new HashMap<>(), null, 0)));
    private final List<HeapThread> threads = new ArrayList<>();

    /** Makes an object. A class's name may be followed by {@code extends} and another, which the JDK's do not need. */
    public int object(String type, Object... namesAndValues) {
        int object = add(new Instance(type(type), new HashMap<>(), null, 0));
        for (int i = 0; i < namesAndValues.length; i += 2) {
            set(object, (String) namesAndValues[i], (Number) namesAndValues[i + 1]);
        }
        return object;
    }

    public void set(int object, String name, Number value) {
        Type type = objects.get(object).type;
        Type owner = type;
        for (Type each = type; each != null; each = (Type) each.superclass) {
            if (each.declaration != null
                    && Stream.of(each.declaration.getDeclaredFields())
                            .anyMatch(field -> field.getName().equals(name))) {
                owner = each;
                break;
            }
        }
        objects.get(object).values.put(field(owner, name, value, 0), value.longValue());
    }

    public void setStatic(String type, String name, int value) {
        objects.getFirst().values.put(field(type(type), name, value, Modifier.STATIC), (long) value);
    }

    public int array(int... elements) {
        return array("java.lang.Object", elements);
    }

    public int array(String type, int... elements) {
        return add(new Instance(
                type(type + "[]"),
                Map.of(),
                IntStream.of(elements).asLongStream().toArray(),
                elements.length));
    }

    /** Makes an array of bytes that takes so many in all. */
    public int bytes(int total) {
        return add(new Instance(type("byte[]"), Map.of(), null, total - 16));
    }

    public int string(String text) {
        byte[] latin = text.getBytes(ISO_8859_1);
        long[] elements =
                LongStream.range(0, latin.length).map(i -> latin[(int) i]).toArray();
        int value = add(new Instance(type("byte[]"), Map.of(), elements, latin.length));
        return object("java.lang.String", "value", value, "coder", 0L);
    }

    public int list(int... elements) {
        return object("java.util.ArrayList", "elementData", array(elements), "size", (long) elements.length);
    }

    /** Makes a hash map whose entries all collide. */
    public int map(int... keysAndValues) {
        String node = "java.util.HashMap$Node";
        int first = NULL;
        for (int i = 0; i < keysAndValues.length; i += 2) {
            first = object(node, "key", keysAndValues[i], "value", keysAndValues[i + 1], "next", first);
        }
        return object("java.util.HashMap", "table", array(node, NULL, first), "size", keysAndValues.length / 2L);
    }

    /** Makes a thread that is in a method of a class, with some local variables and perhaps a table of thread-locals. */
    public int thread(String name, String inClass, int threadLocals, Integer... locals) {
        int map = threadLocals == NULL ? NULL : object("java.lang.ThreadLocal$ThreadLocalMap", "table", threadLocals);
        int object = object("java.lang.Thread", "threadLocals", map, "inheritableThreadLocals", NULL);
        type(inClass);
        var frame = new HeapThread.Frame(new StackTraceElement(inClass, "run", null, 1), List.of(locals), List.of());
        threads.add(new HeapThread(object, threads.size() + 1, name, () -> List.of(frame), true));
        return object;
    }

    @Override
    public List<HeapClass> classes() {
        return List.copyOf(types.values());
    }

    @Override
    public List<HeapThread> threads() {
        return threads;
    }

    @Override
    public long usedBytes() {
        return 0;
    }

    @Override
    public HeapClass classOf(int object) {
        return objects.get(object).type;
    }

    @Override
    public HeapClass asClass(int object) {
        return null;
    }

    @Override
    public int length(int array) {
        return objects.get(array).length;
    }

    @Override
    public int peek(int object, HeapField field) {
        return (int) primitive(object, field);
    }

    @Override
    public int peekElement(int array, int index) {
        return (int) primitiveElement(array, index);
    }

    @Override
    public long primitive(int object, HeapField field) {
        return objects.get(object).values.getOrDefault(field, 0L);
    }

    @Override
    public long primitiveElement(int array, int index) {
        return objects.get(array).elements[index];
    }

    private int add(Instance instance) {
        objects.add(instance);
        return objects.size() - 1;
    }

    private static HeapField field(Type owner, String name, Number value, int modifiers) {
        return owner.fields.stream()
                .filter(field -> field.name.equals(name))
                .findFirst()
                .orElseGet(() -> {
                    Class<?> type = value instanceof Long ? long.class : Object.class;
                    owner.fields.add(new HeapField(owner, name, type, modifiers, 0, null));
                    return owner.fields.getLast();
                });
    }

    private Type type(String description) {
        String[] names = description.split(" extends ", 2);
        if (!types.containsKey(names[0])) {
            Class<?> real = Class.forName(Object.class.getModule(), names[0]);
            String above = real == null || real == Object.class
                    ? "java.lang.Object"
                    : real.getSuperclass().getName();
            Type superclass = real == Object.class ? null : type(names.length > 1 ? names[1] : above);
            types.put(names[0], new Type(types.size(), names[0], superclass, real));
        }
        return types.get(names[0]);
    }
}
