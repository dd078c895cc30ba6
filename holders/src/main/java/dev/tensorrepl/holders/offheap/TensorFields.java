package dev.tensorrepl.holders.offheap;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Finds the shape and the dtype of another library's tensor, by the names that such fields usually have. */
final class TensorFields {

    private static final int MAX_OBJECTS = 24;
    private static final int MAX_RANK = 8;
    private static final Pattern SHAPE = Pattern.compile("(?i)shape|dims|dimensions?(Sizes)?");
    private static final Pattern DTYPE = Pattern.compile("(?i)(d|data|element|scalar)?type");

    private TensorFields() {}

    /** Such as {@code FLOAT32[3, 4]}; empty unless the object or one near it has a shape. */
    static String describe(int object, JdkLayout jdk) {
        Heap heap = jdk.heap;
        String library = OwnerClass.libraryOf(heap.classOf(object).name);
        String shape = null;
        String dtype = null;
        List<Integer> near = new ArrayList<>(List.of(object));
        // A shape may itself be kept in a tensor, whose dtype is not the one that we want.
        Set<Integer> ofShape = new HashSet<>();
        for (int i = 0; i < Math.min(near.size(), MAX_OBJECTS); i++) {
            for (HeapField field : jdk.strongFields(heap.classOf(near.get(i)))) {
                int value = heap.reference(near.get(i), field);
                HeapClass type = value == Heap.NULL ? null : heap.classOf(value);
                if (type == null) {
                    continue;
                }
                if (type.isA(Enum.class)) {
                    dtype = dtype == null
                                    && !ofShape.contains(near.get(i))
                                    && DTYPE.matcher(field.name).matches()
                            ? jdk.literal(value)
                            : dtype;
                } else if (type.name.equals("long[]") || type.name.equals("int[]")) {
                    shape = shape == null && SHAPE.matcher(field.name).matches() && heap.length(value) <= MAX_RANK
                            ? IntStream.range(0, heap.length(value))
                                    .mapToObj(axis -> heap.primitiveElement(value, axis))
                                    .toList()
                                    .toString()
                            : shape;
                } else if (OwnerClass.libraryOf(type.name).equals(library) && !near.contains(value)) {
                    near.add(value);
                    if (field.name.toLowerCase(Locale.ROOT).contains("shape") || ofShape.contains(near.get(i))) {
                        ofShape.add(value);
                    }
                }
            }
        }
        return shape == null ? "" : requireNonNullElse(dtype, "") + shape;
    }
}
