package dev.tensorrepl.holders.live;

import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.FieldModel;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where the objects of a loaded class keep their fields, and how large the JVM makes them. */
final class LiveClass extends HeapClass {
    static final int ALIGNMENT = (int) Jvm.number("ObjectAlignmentInBytes");

    /** The first field of any class starts right after the header. */
    static final long HEADER = RawMemory.offset(Integer.class, "value");

    final Class<?> type;

    /** Whether some of its fields could not be listed. */
    boolean incomplete;

    private @Nullable List<HeapField> fields;

    /** Where an array's elements begin, or where the last field ends. It is 0 until the fields are listed. */
    private long fixedBytes;

    private int elementBytes;

    LiveClass(int index, Class<?> type, @Nullable LiveClass superclass) {
        super(index, type.getTypeName(), superclass, type, isJdk(type));
        this.type = type;
    }

    @Override
    public List<HeapField> declaredFields() {
        if (fields == null) {
            fixedBytes = isArray ? RawMemory.arrayBase(type) : HEADER;
            elementBytes = isArray ? RawMemory.sizeOf(type.componentType()) : 0;
            if (superclass instanceof LiveClass parent && !isArray) {
                parent.declaredFields();
                fixedBytes = parent.fixedBytes;
            }
            fields = new ArrayList<>();
            try {
                for (Field field : type.getDeclaredFields()) {
                    int flags = field.getModifiers();
                    long offset = RawMemory.offset(field);
                    fields.add(new HeapField(this, field.getName(), field.getType(), flags, offset, field));
                    count(flags, offset, field.getType());
                }
            } catch (LinkageError missingType) {
                addFromClassFile(fields);
            }
        }
        return fields;
    }

    @Override
    public long shallowSize(int length) {
        if (fields == null) {
            declaredFields();
        }
        return (fixedBytes + (long) elementBytes * length + ALIGNMENT - 1) & -ALIGNMENT;
    }

    /** Reflection lists no field at all when the type of one is missing, as an optional dependency may be. */
    private void addFromClassFile(List<HeapField> found) {
        try (InputStream file = type.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
            if (file == null) {
                incomplete = true;
                return;
            }
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(type, MethodHandles.lookup());
            for (FieldModel field : ClassFile.of().parse(file.readAllBytes()).fields()) {
                add(field, lookup, found);
            }
        } catch (IOException | IllegalAccessException | IllegalArgumentException e) {
            incomplete = true;
        }
    }

    private void add(FieldModel field, MethodHandles.Lookup lookup, List<HeapField> found) {
        String fieldName = field.fieldName().stringValue();
        int flags = field.flags().flagsMask();
        try {
            long offset = RawMemory.offset(type, fieldName);
            Class<?> fieldType;
            try {
                fieldType = field.fieldTypeSymbol().resolveConstantDesc(lookup);
            } catch (ClassNotFoundException | LinkageError missingType) {
                // No object of that type can exist, so the field only takes room.
                count(flags, offset, Object.class);
                return;
            }
            // The file may have changed since the class was loaded, and a wrong type would read wild memory.
            MethodHandle getter = Modifier.isStatic(flags)
                    ? lookup.findStaticGetter(type, fieldName, fieldType)
                    : lookup.findGetter(type, fieldName, fieldType);
            if (lookup.revealDirect(getter).getDeclaringClass() != type) {
                throw new NoSuchFieldException(fieldName);
            }
            found.add(new HeapField(this, fieldName, fieldType, flags, offset, null));
            count(flags, offset, fieldType);
        } catch (ReflectiveOperationException | InternalError notAsInTheFile) {
            // A class that cannot be linked has no objects, and its static fields were never set.
            incomplete |= !(notAsInTheFile.getCause() instanceof NoClassDefFoundError);
        }
    }

    private void count(int flags, long offset, Class<?> fieldType) {
        if (!Modifier.isStatic(flags)) {
            fixedBytes = Math.max(fixedBytes, offset + RawMemory.sizeOf(fieldType));
        }
    }
}
