package dev.tensorrepl.tensor.counting;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorHandle;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The hooks around woven code's uses of fields. A field has a count of its value, which a write releases, unless another
 * use overlaps it or other code can read the field. The old value is then left to the collector.
 *
 * <p>Fields are known by name and type alone, since code may name one by any subclass of its class.
 */
public final class CountedFields {
    /** Stands for the owner of a static field. */
    public static final Object STATIC = new Object();

    private static final Map<String, Guard> BY_NAME = new ConcurrentHashMap<>();
    private static volatile @Nullable Guard[] byNumber = new Guard[16];
    private static int numbered;

    /** Whether {@link #expose} is told of all other code that can read a field. Until then, what enters one escapes. */
    private static volatile boolean watched;

    /** Tells a write whether it ran alone. A use that never ends, as after a stack overflow, is safe. */
    private static final class Guard {
        private static final int OVERLAPPED = 1;
        private static final int ONE_USE = 2;

        private final AtomicInteger uses = new AtomicInteger();
        int number = -1;
        volatile boolean hadContainer;
        volatile boolean exposed;

        void begin() {
            uses.updateAndGet(state -> state == 0 ? ONE_USE : (state + ONE_USE) | OVERLAPPED);
        }

        boolean endAlone() {
            return uses.getAndUpdate(state -> state < 2 * ONE_USE ? 0 : state - ONE_USE) == ONE_USE;
        }

        synchronized void expose() {
            if (!exposed) {
                begin();
                exposed = true;
                if (hadContainer) {
                    CountedContainers.escapeFromFields();
                }
            }
        }
    }

    private CountedFields() {}

    /** Returns the number by which woven code names a field to these hooks. */
    public static synchronized int number(String name, String descriptor) {
        Guard guard = guard(name, descriptor);
        if (guard.number < 0) {
            guard.number = numbered++;
            @Nullable Guard[] grown = numbered > byNumber.length ? Arrays.copyOf(byNumber, 2 * numbered) : byNumber;
            grown[guard.number] = guard;
            byNumber = grown;
        }
        return guard.number;
    }

    public static void setWatched() {
        watched = true;
    }

    /** Notes that code which does not count can read or write a field from now on. */
    public static void expose(String name, String descriptor) {
        if (!OpScope.current().usesField) {
            guard(name, descriptor).expose();
        }
    }

    /** Runs before a read, which will throw if the owner is null. */
    public static void beforeRead(@Nullable Object owner, int field) {
        if (owner != null) {
            guard(field).begin();
        }
    }

    /** Returns the value, with a count. */
    public static @Nullable Object afterRead(@Nullable Object value, int field) {
        Counts.retain(value);
        guard(field).endAlone();
        return value;
    }

    /** Returns whether {@link #afterWrite} may release the old value. */
    public static boolean beforeWrite(@Nullable Object owner, @Nullable Object value, int field) {
        if (owner == null) {
            return false;
        }
        Guard guard = guard(field);
        if (!(value instanceof TensorHandle) && value != null) {
            guard.hadContainer = true;
        }
        // Cloning and serialization copy fields with no code of their class.
        boolean counts = watched && !(owner instanceof Cloneable) && !(owner instanceof Serializable);
        // The mark comes first, so that a thread which exposes the field meanwhile finds the value.
        CountedContainers.markInField(value);
        if (counts && !guard.exposed) {
            Counts.retain(value);
        } else {
            Counts.escape(value);
        }
        guard.begin();
        return counts;
    }

    public static void afterWrite(@Nullable Object old, boolean counts, int field) {
        if (guard(field).endAlone() && counts) {
            Counts.release(old);
        }
    }

    /**
     * Reads a field for the library, and leaves it counted. What it returns has escaped.
     *
     * @param mayCopy whether a copy will do for an array, which can then stay counted too
     */
    public static @Nullable Object read(Field field, Object owner, boolean mayCopy) {
        Guard guard = guard(field.getName(), field.getType().descriptorString());
        guard.begin();
        Object value = Counts.retain(valueOf(field, owner));
        guard.endAlone();
        if (!mayCopy) {
            Counts.escape(value);
        }
        Object result = CountedContainers.snapshot(value);
        Counts.release(value);
        return result;
    }

    /** Writes a value that has escaped, and leaves the field counted. The old value is left to the collector. */
    public static void write(Field field, Object owner, Object value) {
        Guard guard = guard(field.getName(), field.getType().descriptorString());
        guard.begin();
        unexposed(() -> {
            field.set(owner, value);
            return null;
        });
        guard.endAlone();
    }

    static @Nullable Object valueOf(Field field, Object owner) {
        return unexposed(() -> field.get(owner));
    }

    private static @Nullable Object unexposed(OpScope.Work<@Nullable Object, IllegalAccessException> access) {
        OpScope scope = OpScope.current();
        scope.usesField = true;
        try {
            return access.get();
        } catch (IllegalAccessException e) {
            throw new LinkageError(e.getMessage(), e);
        } finally {
            scope.usesField = false;
        }
    }

    private static Guard guard(int number) {
        return requireNonNull(byNumber[number]);
    }

    private static Guard guard(String name, String descriptor) {
        return BY_NAME.computeIfAbsent(name + " " + descriptor, _ -> new Guard());
    }
}
