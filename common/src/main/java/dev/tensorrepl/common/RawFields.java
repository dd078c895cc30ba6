package dev.tensorrepl.common;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads and clears fields of any class, private or final, without running its code or its static initializer. Needs
 * {@code jdk.internal.misc} exported, as the launcher's JVM flags do.
 */
public final class RawFields {
    private static final MethodHandle GET = unsafe("getReference", Object.class, Object.class, long.class);
    private static final MethodHandle PUT = unsafe("putReference", void.class, Object.class, long.class, Object.class);
    private static final MethodHandle OFFSET = unsafe("objectFieldOffset", long.class, Field.class);
    private static final MethodHandle STATIC_OFFSET = unsafe("staticFieldOffset", long.class, Field.class);

    private static final MethodHandle GET_INT = unsafe("getInt", int.class, Object.class, long.class);

    /** Where a subclass hides a field, the name means the superclass's. */
    private static final ClassValue<Map<String, Field>> FIELDS_BY_NAME = new ClassValue<>() {
        @Override
        protected Map<String, Field> computeValue(Class<?> type) {
            Map<String, Field> fields = new HashMap<>();
            Stream.of(type.getDeclaredFields())
                    .filter(field -> !isStatic(field))
                    .forEach(field -> fields.put(field.getName(), field));
            if (type.getSuperclass() != null) {
                fields.putAll(get(type.getSuperclass()));
            }
            return fields;
        }
    };

    private RawFields() {}

    /** A field of a reference type. */
    public static final class Ref {
        private final Field field;
        private final long offset;

        private Ref(Field field) {
            this.field = field;
            try {
                this.offset = (long) (isStatic(field) ? STATIC_OFFSET : OFFSET).invokeExact(field);
            } catch (Throwable e) {
                throw unchecked(e);
            }
        }

        public Field field() {
            return field;
        }

        /** Reads the field of an instance of its class, or of that class itself if it is static. */
        public @Nullable Object get(Object owner) {
            requireOwner(owner);
            try {
                return (Object) GET.invokeExact(owner, offset);
            } catch (Throwable e) {
                throw unchecked(e);
            }
        }

        public void clear(Object owner) {
            requireOwner(owner);
            try {
                PUT.invokeExact(owner, offset, (Object) null);
            } catch (Throwable e) {
                throw unchecked(e);
            }
        }

        /** A wrong owner would read wild memory. */
        private void requireOwner(Object owner) {
            Class<?> type = field.getDeclaringClass();
            if (isStatic(field) ? !type.equals(owner) : !type.isInstance(owner)) {
                throw new IllegalArgumentException(owner.getClass() + " has no " + field);
            }
        }
    }

    /** The reference fields that a class itself declares; none if their types cannot be loaded. */
    public static List<Ref> declaredBy(Class<?> type, boolean statics) {
        try {
            return Stream.of(type.getDeclaredFields())
                    .filter(field -> !field.getType().isPrimitive() && isStatic(field) == statics)
                    .map(Ref::new)
                    .toList();
        } catch (LinkageError e) {
            return List.of();
        }
    }

    /** An instance field by name, boxed if it is primitive. In the JDK's classes, the only primitive read is int. */
    public static @Nullable Object read(Object owner, String name) {
        Field field = FIELDS_BY_NAME.get(owner.getClass()).get(name);
        try {
            if (field == null) {
                throw new NoSuchFieldError(owner.getClass().getName() + "." + name);
            } else if (!field.getType().isPrimitive()) {
                return new Ref(field).get(owner);
            } else if (field.getType() == int.class) {
                return (int) GET_INT.invokeExact(owner, (long) OFFSET.invokeExact(field));
            }
            return field.trySetAccessible() ? field.get(owner) : field.getType();
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    private static boolean isStatic(Field field) {
        return java.lang.reflect.Modifier.isStatic(field.getModifiers());
    }

    private static MethodHandle unsafe(String name, Class<?> result, Class<?>... parameters) {
        try {
            Class<?> type = Class.forName("jdk.internal.misc.Unsafe");
            return MethodHandles.lookup()
                    .findVirtual(type, name, MethodType.methodType(result, parameters))
                    .bindTo(type.getMethod("getUnsafe").invoke(null));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("start the JVM with --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", e);
        }
    }

    private static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return thrown instanceof RuntimeException runtime ? runtime : new IllegalStateException(thrown);
    }
}
