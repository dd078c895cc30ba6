package dev.tensorrepl.tensor.counting;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.core.TensorHandle;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The arrays, records and lists that only woven code has seen. Each has a count of its own and one of each element, and
 * when it escapes, so do they. Any other object has escaped, and all methods here leave it alone.
 */
final class CountedContainers {
    private static final Map<Object, Entry> ENTRIES = new ConcurrentHashMap<>();
    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

    /** Is empty for a record that is closed to reflection. */
    private static final ClassValue<List<Field>> COMPONENTS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            return Stream.of(type.getDeclaredFields())
                    .filter(field -> !Modifier.isStatic(field.getModifiers())
                            && !field.getType().isPrimitive()
                            && field.trySetAccessible())
                    .toList();
        }
    };

    /** It keeps nothing alive, so that the collector still finds a container whose holder has died. */
    private static final class Entry extends WeakReference<Object> {
        final int hash;

        /** An array is counted for one thread only, so that no element is replaced while another thread reads it. */
        final long thread = Thread.currentThread().threadId();

        /** The list of an iterator. */
        final @Nullable Reference<Object> list;

        int references = 1;
        boolean escaped;

        /** Whether a field has had it, and so may take it along when the field's object dies. */
        boolean inField;

        /** Whether a variable of the REPL has had it. The entry then outlasts the count, for a thread that read the variable too late. */
        boolean inVariable;

        Entry(Object container, @Nullable Object list) {
            super(container, COLLECTED);
            this.hash = System.identityHashCode(container);
            this.list = list == null ? null : new WeakReference<>(list);
        }

        @Override
        @SuppressWarnings("ReferenceEquality")
        public boolean equals(@Nullable Object other) {
            return other == this;
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }

    /** Finds an entry without making a reference object. */
    private record Key(Object container) {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Entry entry && entry.refersTo(container);
        }

        @Override
        public int hashCode() {
            return System.identityHashCode(container);
        }
    }

    private CountedContainers() {}

    /** Starts to count a new container, which takes over a count of each element. Returns false if it cannot be counted. */
    static boolean add(Object container, @Nullable Object list) {
        if (container instanceof Record && COMPONENTS.get(container.getClass()).isEmpty()) {
            return false;
        }
        for (Object dead = COLLECTED.poll(); dead != null; dead = COLLECTED.poll()) {
            ENTRIES.remove(dead);
        }
        Entry entry = new Entry(container, list);
        ENTRIES.put(entry, entry);
        return true;
    }

    static boolean has(@Nullable Object value) {
        return find(value) != null;
    }

    /** Returns false if the last count has just gone. */
    static boolean retain(@Nullable Object value, boolean forVariable) {
        Entry entry = find(value);
        if (entry == null) {
            return true;
        }
        synchronized (entry) {
            if (entry.references == 0) {
                return false;
            } else if (value instanceof Object[]
                    && entry.thread != Thread.currentThread().threadId()) {
                escape(entry);
            }
            entry.references++;
            entry.inVariable |= forVariable;
            return true;
        }
    }

    static void release(@Nullable Object value) {
        Entry entry = find(value);
        if (entry == null) {
            return;
        }
        synchronized (entry) {
            try {
                if (!entry.escaped && --entry.references == 0) {
                    if (!entry.inVariable) {
                        ENTRIES.remove(entry);
                    }
                    forEachElement(entry, Counts::release);
                }
            } finally {
                Reference.reachabilityFence(value);
            }
        }
    }

    static void escape(@Nullable Object value) {
        Entry entry = find(value);
        if (entry != null) {
            escape(entry);
        }
    }

    /** Lets all escape that a field may have. */
    static void escapeFromFields() {
        for (Entry entry : ENTRIES.values()) {
            synchronized (entry) {
                if (entry.inField) {
                    escape(entry);
                }
            }
        }
    }

    /** Notes that a count of a tensor or a container may never be released, so that the allocator looks for it after a collection. */
    static void markInField(@Nullable Object value) {
        Entry entry = find(value);
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).markInField();
        } else if (entry != null) {
            synchronized (entry) {
                if (!entry.inField) {
                    forEachElement(entry, CountedContainers::markInField);
                    entry.inField = true;
                }
            }
        }
    }

    /** Gives a record that is being made a count of a component. */
    static void addComponent(Object record, @Nullable Object value) {
        Entry entry = find(record);
        if (entry != null && !entry.inField) {
            Counts.retain(value);
        } else {
            Counts.escape(value);
        }
    }

    /** Replaces an element of a counted array. For any other array, or a wrong index, it only lets the value escape. */
    static void store(@Nullable Object @Nullable [] array, int index, @Nullable Object value) {
        Entry entry = find(array);
        if (array != null && entry != null && index >= 0 && index < array.length) {
            synchronized (entry) {
                if (!entry.escaped
                        && (value == null || array.getClass().componentType().isInstance(value))) {
                    Object old = array[index];
                    if (entry.inField) {
                        markInField(value);
                    }
                    array[index] = Counts.retain(value);
                    Counts.release(old);
                    return;
                }
            }
        }
        Counts.escape(value);
    }

    /** Returns what code that does not count may keep of a value. An array stays counted, since that code gets a copy. */
    static @Nullable Object snapshot(@Nullable Object value) {
        if (value instanceof Object[] array && has(array)) {
            @Nullable Object[] copy = array.clone();
            Arrays.setAll(copy, index -> snapshot(copy[index]));
            return copy;
        }
        Counts.escape(value);
        return value;
    }

    private static void escape(Entry entry) {
        synchronized (entry) {
            if (entry.references > 0 && !entry.escaped) {
                // A thread that finds no entry takes the elements as escaped, so they go first.
                forEachElement(entry, Counts::escape);
                entry.escaped = true;
                ENTRIES.remove(entry);
            }
        }
    }

    private static @Nullable Entry find(@Nullable Object value) {
        boolean mayHaveOne = value instanceof Object[]
                || value instanceof Record
                || value instanceof ArrayList
                || value instanceof Iterator;
        return value != null && mayHaveOne ? ENTRIES.get(new Key(value)) : null;
    }

    private static void forEachElement(Entry entry, Consumer<@Nullable Object> action) {
        switch (entry.get()) {
            case null -> {}
            case Object _ when entry.list != null -> action.accept(entry.list.get());
            case Object[] array -> Arrays.asList(array).forEach(action);
            case List<?> list -> list.forEach(action);
            case Object record -> {
                for (Field component : COMPONENTS.get(record.getClass())) {
                    action.accept(CountedFields.valueOf(component, record));
                }
            }
        }
    }
}
