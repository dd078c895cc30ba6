package dev.tensorrepl.session;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ClassDesc;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where variables' values really are: one generated class for each name and type. JShell's own fields stay empty, so a
 * value survives when JShell replaces a wrapper, and old lambdas and threads go on seeing the variable.
 */
final class Slots {
    static final String PREFIX = "REPL.$Slot$";

    private record Key(String name, ClassDesc type) {}

    private final Map<Key, String> classNames = new HashMap<>();
    private final CellLoader loader;

    private final Ownership ownership;

    Slots(CellLoader loader, Ownership ownership) {
        this.loader = loader;
        this.ownership = ownership;
    }

    /**
     * Emits what stands in for reading or writing a wrapper's field.
     *
     * @param alone whether the variable stays the only one that refers to the value
     */
    void access(FieldInstruction access, boolean alone, CodeBuilder out) {
        String name = access.name().stringValue();
        ClassDesc type = access.typeSymbol();
        ClassDesc slot = ClassDesc.of(className(name, type));
        if (type.equals(ownership.type())) {
            OwningSlot.access(access, slot, alone, out);
        } else {
            out.fieldAccess(access.opcode(), slot, name, type);
        }
    }

    /** The class whose one static field, of this name and type, is the slot. */
    private String className(String name, ClassDesc type) {
        return classNames.computeIfAbsent(new Key(name, type), _ -> {
            String className = PREFIX + classNames.size();
            ClassDesc slot = ClassDesc.of(className);
            byte[] bytes = ClassFile.of().build(slot, out -> {
                out.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_FINAL);
                if (type.equals(ownership.type())) {
                    new OwningSlot(slot, name, type, new Hooks(ownership)).define(out);
                } else {
                    out.withField(name, type, ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC);
                }
            });
            loader.add(className, bytes);
            return className;
        });
    }

    /** The slot that stands in for a wrapper's field. */
    Field of(Field declared) {
        ClassDesc type = ClassDesc.ofDescriptor(declared.getType().descriptorString());
        return loader.get(className(declared.getName(), type)).getDeclaredFields()[0];
    }

    /** Empties all slots but some. Code that outlives a variable can still write to its slot. */
    void clearExcept(Set<Class<?>> kept) {
        for (String className : classNames.values()) {
            loader.ifLoaded(className)
                    .filter(slot -> !kept.contains(slot))
                    .ifPresent(slot -> clear(slot.getDeclaredFields()[0]));
        }
    }

    static @Nullable Object get(Field slot) {
        try {
            return OwningSlot.is(slot) ? OwningSlot.share(slot) : slot.get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(slot.getName(), e);
        }
    }

    static void set(Field slot, @Nullable Object value) {
        try {
            slot.set(null, value);
        } catch (IllegalAccessException e) {
            throw new LinkageError(slot.getName(), e);
        }
    }

    static void clear(Field slot) {
        Object defaults = java.lang.reflect.Array.newInstance(slot.getType(), 1);
        set(slot, java.lang.reflect.Array.get(defaults, 0));
    }
}
