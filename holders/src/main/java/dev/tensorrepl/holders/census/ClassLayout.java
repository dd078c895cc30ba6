package dev.tensorrepl.holders.census;

import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.common.RawMemory;
import java.lang.ref.SoftReference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Where the objects of a class keep their strong references, and how large the JVM makes them. */
public final class ClassLayout {
    static final int ALIGNMENT = (int) Jvm.number("ObjectAlignmentInBytes");

    /** The first field of any class starts right after it. */
    static final long HEADER = RawMemory.offset(Integer.class, "value");

    /** Links that keep nothing alive, or that lead from one thread, or one cleaner, to all the others. */
    private static final Map<String, Set<String>> IGNORED = Map.of(
            "java.lang.ref.Reference", Set.of("referent", "queue", "next", "discovered"),
            "java.lang.Thread", Set.of("threadLocals", "inheritableThreadLocals", "container"),
            "jdk.internal.ref.Cleaner", Set.of("next", "prev"),
            "jdk.internal.ref.PhantomCleanable", Set.of("list", "node"));

    /** Each of these leads to the whole program. */
    private static final List<Class<?>> OPAQUE =
            List.of(Class.class, ClassLoader.class, ThreadGroup.class, Module.class);

    private static final ClassValue<ClassLayout> ALL = new ClassValue<>() {
        @Override
        protected ClassLayout computeValue(Class<?> type) {
            return new ClassLayout(type);
        }
    };

    /** Whether its objects are left out of every search. */
    public final boolean opaque;

    public final List<RawFields.Ref> references;

    /** Of the references. Those that may lead to the same class come first, so that a stack gets to them last. */
    final long[] offsets;

    private final long fixedBytes;
    private final int elementBytes;

    private ClassLayout(Class<?> type) {
        List<RawFields.Ref> found = new ArrayList<>();
        long end = type.isArray() ? RawMemory.arrayBase(type) : HEADER;
        opaque = OPAQUE.stream().anyMatch(each -> each.isAssignableFrom(type));
        for (Class<?> owner = type; owner != null && !opaque; owner = owner.getSuperclass()) {
            RawFields.declaredBy(owner, false).stream()
                    .filter(ref -> isStrong(type, ref.field()))
                    .forEach(found::add);
            end = RawFields.declared(owner, false)
                    .mapToLong(field -> RawMemory.offset(field) + RawMemory.sizeOf(field.getType()))
                    .reduce(end, Math::max);
        }
        references = List.copyOf(found);
        offsets = found.stream()
                .sorted(Comparator.comparing(ref -> ref.field().getType() == Object.class
                        || !ref.field().getType().isAssignableFrom(type)))
                .mapToLong(RawFields.Ref::offset)
                .toArray();
        fixedBytes = end;
        elementBytes = type.isArray() ? RawMemory.sizeOf(type.componentType()) : 0;
    }

    public static ClassLayout of(Class<?> type) {
        return ALL.get(type);
    }

    /** Without what it refers to. */
    public static long shallowSize(Object object) {
        return of(object.getClass()).sizeOf(object);
    }

    long sizeOf(Object object) {
        long bytes = elementBytes == 0 ? fixedBytes : fixedBytes + (long) elementBytes * Array.getLength(object);
        return (bytes + ALIGNMENT - 1) & -ALIGNMENT;
    }

    private static boolean isStrong(Class<?> owner, Field field) {
        boolean soft =
                SoftReference.class.isAssignableFrom(owner) && field.getName().equals("referent");
        return soft
                || !IGNORED.getOrDefault(field.getDeclaringClass().getName(), Set.of())
                        .contains(field.getName());
    }
}
