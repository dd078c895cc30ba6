package dev.tensorrepl.holders.heap;

import java.lang.constant.ClassDesc;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A class in one {@link Heap}. Reports keep these, so a class must not refer to its heap. */
public abstract class HeapClass {
    /** Classes are numbered from 0 within their heap. */
    public final int index;

    /** The name as {@link Class#getTypeName} writes it, such as {@code java.util.Map$Entry[]}. */
    public final String name;

    public final @Nullable HeapClass superclass;

    /** The same class in this JVM, if it has one. A dump records neither interfaces nor the types of fields. */
    public final @Nullable Class<?> declaration;

    public final boolean isJdk;
    public final boolean isArray;
    public final boolean isObjectArray;

    private @Nullable Map<String, HeapField> fieldsByName;
    private @Nullable Map<String, @Nullable Class<?>> supertypes;

    protected HeapClass(
            int index, String name, @Nullable HeapClass superclass, @Nullable Class<?> declaration, boolean isJdk) {
        this.index = index;
        this.name = name;
        this.superclass = superclass;
        this.declaration = declaration;
        this.isJdk = isJdk;
        this.isArray = name.endsWith("[]");
        this.isObjectArray = isArray && Class.forPrimitiveName(name.substring(0, name.length() - 2)) == null;
    }

    /** Turns a name such as {@code [Ljava.util.Map;} into what {@link Class#getTypeName} gives. */
    public static String typeName(String name) {
        String element = name.substring(name.lastIndexOf('[') + 1);
        String brackets = "[]".repeat(name.length() - element.length());
        return brackets.isEmpty()
                ? name
                : (element.length() == 1
                                ? ClassDesc.ofDescriptor(element).displayName()
                                : element.substring(1, element.length() - 1))
                        + brackets;
    }

    public static boolean isJdk(Class<?> type) {
        return isJdkModule(type.getModule().getName());
    }

    public static boolean isJdkModule(@Nullable String name) {
        return name != null && (name.startsWith("java.") || name.startsWith("jdk."));
    }

    /** Returns the fields that this class itself declares, static ones too. */
    public abstract List<HeapField> declaredFields();

    /** Returns the bytes that one object takes, without what it refers to. Only an array has a length. */
    public abstract long shallowSize(int length);

    /** Returns this class's instance fields, and then those that it inherits. */
    public Stream<HeapField> instanceFields() {
        Stream<HeapField> own = declaredFields().stream().filter(field -> !field.isStatic);
        return superclass == null ? own : Stream.concat(own, superclass.instanceFields());
    }

    /** Finds an instance field. The superclass's wins, so that a user's field cannot pass for one of the JDK's. */
    public @Nullable HeapField field(String fieldName) {
        if (fieldsByName == null) {
            Map<String, HeapField> fields = new HashMap<>();
            instanceFields().forEach(field -> fields.put(field.name, field));
            fieldsByName = fields;
        }
        return fieldsByName.get(fieldName);
    }

    public boolean isA(Class<?> type) {
        return declaration != null ? type.isAssignableFrom(declaration) : isA(type.getTypeName());
    }

    public boolean isA(String typeName) {
        return supertypes().containsKey(typeName);
    }

    /** Returns the names of this class, its superclasses and its known interfaces, each with its declaration. */
    public Map<String, @Nullable Class<?>> supertypes() {
        if (supertypes == null) {
            supertypes = new HashMap<>(superclass == null ? Map.of() : superclass.supertypes());
            supertypes.put(name, declaration);
            if (declaration != null) {
                addInterfaces(declaration, supertypes);
            }
        }
        return supertypes;
    }

    /** A lambda's class is hidden, so code cannot name it. */
    public boolean isHidden() {
        return name.contains("/") || name.contains("$$Lambda");
    }

    /** Returns the name without its package, such as {@code Map$Entry}. */
    public String shortName() {
        return name.substring(name.lastIndexOf('.') + 1);
    }

    @Override
    public String toString() {
        return name;
    }

    private static void addInterfaces(Class<?> type, Map<String, @Nullable Class<?>> found) {
        for (Class<?> face : type.getInterfaces()) {
            if (found.put(face.getName(), face) == null) {
                addInterfaces(face, found);
            }
        }
    }
}
