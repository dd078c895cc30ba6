package dev.tensorrepl.holders.dump;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A class in a dump. A dump has no object headers or padding, so sizes are worked out as HotSpot lays objects out. */
final class DumpedClass extends HeapClass {

    /**
     * A static field's offset is a position in the file. A record has the inherited fields last, so an instance field's
     * offset is negative, and counts from the record's end.
     */
    final List<HeapField> fields = new ArrayList<>();

    /** The bytes of an instance's fields in the file. */
    long recordBytes;

    /** The type of an array's elements, and otherwise {@code Object}. */
    final Class<?> elementType;

    /** The id of its loader, which is null for the JVM's own. */
    int loader;

    int protectionDomain;

    /** What else the JVM keeps for it, such as the strings that its code has used. */
    final List<Integer> internals = new ArrayList<>(0);

    private int alignment;
    private long fixedBytes;
    private int elementBytes;

    DumpedClass(int index, String name, @Nullable DumpedClass superclass, @Nullable Class<?> declaration, boolean jdk) {
        super(index, name, superclass, declaration, jdk);
        Class<?> primitive = isArray ? Class.forPrimitiveName(name.substring(0, name.length() - 2)) : null;
        elementType = primitive == null ? Object.class : primitive;
    }

    static int bytesOf(Class<?> primitive) {
        return switch (primitive.getName()) {
            case "boolean", "byte" -> 1;
            case "char", "short" -> 2;
            case "int", "float" -> 4;
            default -> 8;
        };
    }

    /** HotSpot fills the gaps between fields with smaller ones, so their sum tells the size. */
    void layOut(int arrayHeaderBytes, int referenceBytes, int alignment) {
        this.alignment = alignment;
        // An array's header is an object's, then its length, and before Java 22 perhaps padding.
        fixedBytes = isArray ? arrayHeaderBytes : Math.min(arrayHeaderBytes - Integer.BYTES, 2 * Long.BYTES);
        for (HeapClass owner = this; owner != null; owner = owner.superclass) {
            for (HeapField field : owner.declaredFields()) {
                fixedBytes += field.isStatic ? 0 : field.isPrimitive ? bytesOf(field.type) : referenceBytes;
            }
        }
        elementBytes = isObjectArray ? referenceBytes : isArray ? bytesOf(elementType) : 0;
    }

    @Override
    public List<HeapField> declaredFields() {
        return fields;
    }

    @Override
    public long shallowSize(int length) {
        return Bytes.roundUp(fixedBytes + (long) elementBytes * length, alignment);
    }
}
