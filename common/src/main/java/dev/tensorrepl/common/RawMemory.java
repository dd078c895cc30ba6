package dev.tensorrepl.common;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The JVM's own unchecked access to objects and memory. A wrong offset reads wild memory, so most code wants {@link
 * RawFields}. Needs {@code jdk.internal.misc} exported, as the launcher's JVM flags do.
 */
public final class RawMemory {
    private static final MethodHandle GET = unsafe("getReference", Object.class, Object.class, long.class);
    private static final MethodHandle PUT = unsafe("putReference", void.class, Object.class, long.class, Object.class);
    private static final MethodHandle SWAP =
            unsafe("compareAndSetReference", boolean.class, Object.class, long.class, Object.class, Object.class);
    private static final MethodHandle SWAP_LONG =
            unsafe("compareAndSetLong", boolean.class, Object.class, long.class, long.class, long.class);
    private static final MethodHandle GET_BYTE = unsafe("getByte", byte.class, Object.class, long.class);
    private static final MethodHandle PUT_BYTE = unsafe("putByte", void.class, Object.class, long.class, byte.class);
    private static final MethodHandle GET_LONG = unsafe("getLong", long.class, Object.class, long.class);
    private static final MethodHandle GET_INT = unsafe("getInt", int.class, Object.class, long.class);
    private static final MethodHandle GET_SHORT = unsafe("getShort", short.class, Object.class, long.class);
    private static final MethodHandle GET_CHAR = unsafe("getChar", char.class, long.class);
    private static final MethodHandle PUT_CHAR = unsafe("putChar", void.class, long.class, char.class);

    private RawMemory() {}

    public static @Nullable Object reference(Object owner, long offset) {
        try {
            return (Object) GET.invokeExact(owner, offset);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    static boolean swapReference(Object owner, long offset, @Nullable Object expected, @Nullable Object value) {
        try {
            return (boolean) SWAP.invokeExact(owner, offset, expected, value);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    static boolean swapLong(Object owner, long offset, long expected, long value) {
        try {
            return (boolean) SWAP_LONG.invokeExact(owner, offset, expected, value);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    static void copyBytes(Object from, long fromOffset, Object to, long toOffset, int count) {
        try {
            for (int i = 0; i < count; i++) {
                PUT_BYTE.invokeExact(to, toOffset + i, (byte) GET_BYTE.invokeExact(from, fromOffset + i));
            }
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static void clearReference(Object owner, long offset) {
        try {
            PUT.invokeExact(owner, offset, (Object) null);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Writes a static field, a boolean or a reference, even if it is private or final. Its class is initialized first. */
    public static void putStatic(Class<?> owner, String name, Object value) {
        try {
            call("ensureClassInitialized", owner);
            Field field = owner.getDeclaredField(name);
            call(
                    field.getType() == boolean.class ? "putBooleanVolatile" : "putReferenceVolatile",
                    owner,
                    offset(field),
                    value);
        } catch (NoSuchFieldException e) {
            throw new LinkageError(name, e);
        }
    }

    public static long getLong(Object owner, long offset) {
        try {
            return (long) GET_LONG.invokeExact(owner, offset);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static int getInt(Object owner, long offset) {
        try {
            return (int) GET_INT.invokeExact(owner, offset);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Reads a field of any primitive type. A float or a double comes as its bits, and true as 1. */
    public static long bits(Object owner, long offset, Class<?> type) {
        try {
            if (type == long.class || type == double.class) {
                return getLong(owner, offset);
            } else if (type == int.class || type == float.class) {
                return getInt(owner, offset);
            } else if (type == byte.class || type == boolean.class) {
                return (byte) GET_BYTE.invokeExact(owner, offset);
            }
            short bits = (short) GET_SHORT.invokeExact(owner, offset);
            return type == char.class ? (char) bits : bits;
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static char getChar(long address) {
        try {
            return (char) GET_CHAR.invokeExact(address);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static void putChar(long address, char value) {
        try {
            PUT_CHAR.invokeExact(address, value);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static long offset(Field field) {
        return (long) call(Modifier.isStatic(field.getModifiers()) ? "staticFieldOffset" : "objectFieldOffset", field);
    }

    /** Also finds the few instance fields that reflection hides. */
    public static long offset(Class<?> owner, String field) {
        return (long) call("objectFieldOffset", owner, field);
    }

    public static long arrayBase(Class<?> array) {
        return (long) call("arrayBaseOffset", array);
    }

    /** The bytes that a field or an array's element of a type takes. */
    public static int sizeOf(Class<?> type) {
        return (int) call("arrayIndexScale", type.isPrimitive() ? type.arrayType() : Object[].class);
    }

    public static int pageSize() {
        return (int) call("pageSize");
    }

    /** Allocates memory whose contents are undefined. */
    public static long allocate(long bytes) {
        return (long) call("allocateMemory", bytes);
    }

    public static void zero(long address, long bytes) {
        call("setMemory", address, bytes, (byte) 0);
    }

    public static void free(long address) {
        call("freeMemory", address);
    }

    /** Calls a method by reflection, for calls that are too rare to deserve a handle each. */
    static Object call(String name, Object... arguments) {
        try {
            Method method = Unsafe.METHODS.get(name + arguments.length);
            return requireNonNullElse(requireNonNull(method).invoke(Unsafe.INSTANCE, arguments), name);
        } catch (ReflectiveOperationException e) {
            throw unchecked(requireNonNullElse(e.getCause(), e));
        }
    }

    private static MethodHandle unsafe(String name, Class<?> result, Class<?>... parameters) {
        try {
            return MethodHandles.lookup()
                    .findVirtual(Unsafe.INSTANCE.getClass(), name, MethodType.methodType(result, parameters))
                    .bindTo(Unsafe.INSTANCE);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
        }
    }

    static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return thrown instanceof RuntimeException runtime ? runtime : new IllegalStateException(thrown);
    }

    private static final class Unsafe {
        static final Object INSTANCE;

        /** The key is a method's name and its number of parameters. */
        static final Map<String, Method> METHODS = new HashMap<>();

        static {
            try {
                Class<?> type = Class.forName("jdk.internal.misc.Unsafe");
                INSTANCE = type.getMethod("getUnsafe").invoke(null);
                for (Method method : type.getMethods()) {
                    METHODS.put(method.getName() + method.getParameterCount(), method);
                }
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("start the JVM with --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", e);
            }
        }
    }
}
