package dev.tensorrepl.common;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and writes fields of any class, private or final, without running its code or its static initializer. */
public final class RawFields {
    /** Where a subclass hides a field, the name means the superclass's. */
    private static final ClassValue<Map<String, Ref>> FIELDS_BY_NAME = new ClassValue<>() {
        @Override
        protected Map<String, Ref> computeValue(Class<?> type) {
            Map<String, Ref> fields = new HashMap<>();
            declared(type, false).forEach(field -> fields.put(field.getName(), new Ref(field)));
            if (type.getSuperclass() != null) {
                fields.putAll(get(type.getSuperclass()));
            }
            return fields;
        }
    };

    private RawFields() {}

    /** A field. Only {@link #copyTo} is for one of a primitive type. */
    public static final class Ref {
        private final Field field;
        private final long offset;
        private final int primitiveBytes;

        public Ref(Field field) {
            this.primitiveBytes = field.getType().isPrimitive() ? RawMemory.sizeOf(field.getType()) : 0;
            this.field = field;
            this.offset = RawMemory.offset(field);
        }

        public Field field() {
            return field;
        }

        public long offset() {
            return offset;
        }

        /** Reads the field of an instance of its class, or of that class itself if it is static. */
        public @Nullable Object get(Object owner) {
            requireOwner(owner);
            return primitiveBytes > 0 ? null : RawMemory.reference(owner, offset);
        }

        public void clear(Object owner) {
            requireOwner(owner);
            RawMemory.clearReference(owner, offset);
        }

        /** Returns false if the field holds something else by now, or is of a type that the new value does not have. */
        public boolean replace(Object owner, @Nullable Object old, Object value) {
            requireOwner(owner);
            return field.getType().isInstance(value) && RawMemory.swapReference(owner, offset, old, value);
        }

        /** Copies a primitive value to a field of the same type. */
        public void copyTo(Object owner, Ref other, Object otherOwner) {
            requireOwner(owner);
            other.requireOwner(otherOwner);
            RawMemory.copyBytes(
                    owner, offset, otherOwner, other.offset, Math.min(primitiveBytes, other.primitiveBytes));
        }

        /** A wrong owner would read wild memory. */
        private void requireOwner(Object owner) {
            Class<?> type = field.getDeclaringClass();
            if (Modifier.isStatic(field.getModifiers()) ? !type.equals(owner) : !type.isInstance(owner)) {
                throw new IllegalArgumentException(owner.getClass() + " has no " + field);
            }
        }
    }

    /** The fields that a class itself declares; none if their types cannot be loaded. */
    public static Stream<Field> declared(Class<?> type, boolean statics) {
        try {
            return Stream.of(type.getDeclaredFields())
                    .filter(field -> Modifier.isStatic(field.getModifiers()) == statics);
        } catch (LinkageError e) {
            return Stream.empty();
        }
    }

    /** Returns those of a class's own static or instance fields that hold references. */
    public static List<Ref> declaredBy(Class<?> type, boolean statics) {
        return declared(type, statics)
                .filter(field -> !field.getType().isPrimitive())
                .map(Ref::new)
                .toList();
    }

    public static boolean has(Object owner, String name) {
        return FIELDS_BY_NAME.get(owner.getClass()).containsKey(name);
    }

    /** An instance field by name, boxed if it is primitive. Of the JDK's primitives, int, long and boolean are read. */
    public static @Nullable Object read(Object owner, String name) {
        Ref ref = FIELDS_BY_NAME.get(owner.getClass()).get(name);
        if (ref == null) {
            throw new NoSuchFieldError(owner.getClass().getName() + "." + name);
        }
        Class<?> type = ref.field.getType();
        if (!type.isPrimitive()) {
            return RawMemory.reference(owner, ref.offset);
        } else if (type == int.class) {
            return RawMemory.getInt(owner, ref.offset);
        } else if (type == long.class) {
            return RawMemory.getLong(owner, ref.offset);
        } else if (type == boolean.class) {
            return RawMemory.bits(owner, ref.offset, type) != 0;
        }
        try {
            return ref.field.trySetAccessible() ? ref.field.get(owner) : type;
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Follows names that dots separate. Null where one is null, or where its class has no such field. */
    public static @Nullable Object along(Object start, String path) {
        Object value = start;
        for (String name : path.split("\\.")) {
            value = value != null && has(value, name) ? read(value, name) : null;
        }
        return value;
    }
}
