package dev.tensorrepl.tensor.convert;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.HalfFloats;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.Pins;
import dev.tensorrepl.tensor.core.TensorHandle;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Moves elements between tensors and Java's arrays and numbers. */
public final class JavaArrays {
    private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;
    private static final long MAX_STAGED_ELEMENTS = 1 << 16;
    private static final Map<Class<?>, ScalarType> DTYPES = Map.of(
            boolean.class, ScalarType.BOOL,
            byte.class, ScalarType.INT8,
            short.class, ScalarType.INT16,
            int.class, ScalarType.INT32,
            long.class, ScalarType.INT64,
            float.class, ScalarType.FLOAT32,
            double.class, ScalarType.FLOAT64);

    private JavaArrays() {}

    public static TensorImpl toTensor(Object data) {
        Class<?> type = requireNonNull(data, "tensor: the data is null").getClass();
        if (data instanceof Collection<?> items) {
            return toTensor(arrayOf(items));
        } else if (data instanceof java.nio.Buffer buffer) {
            return ForeignMemory.toTensor(buffer);
        } else if (data instanceof MemorySegment) {
            throw new IllegalArgumentException("tensor: a segment needs a dtype, as in tensor(segment, FLOAT32, 2, 3)");
        }
        Class<?> unboxed = unboxed(type);
        if (DTYPES.containsKey(unboxed)) {
            Object single = Array.newInstance(unboxed, 1);
            Array.set(single, 0, data);
            return toTensor(single).reshape();
        }
        LongStream.Builder shape = LongStream.builder();
        for (Object level = data; type.isArray(); type = type.componentType()) {
            shape.add(level == null ? 0 : Array.getLength(level));
            level = level instanceof Object[] rows && rows.length > 0 ? rows[0] : null;
        }
        ScalarType dtype = DTYPES.get(type);
        if (dtype == null) {
            throw new IllegalArgumentException(
                    "tensor: needs a number, or an array or list of boolean, byte, short, int,"
                            + " long, float or double, not " + data.getClass().getSimpleName());
        }
        TensorImpl result = Creation.empty("tensor", dtype, shape.build().toArray());
        try (var _ = new Pins("tensor", result)) {
            write(data, result, new int[result.layout.rank()], 0, result.address());
        }
        return result;
    }

    /** Returns all elements in row-major order, in a new array made by {@code newArray}. */
    public static <A> A toArray(String op, TensorImpl x, ScalarType dtype, IntFunction<A> newArray) {
        if (x.withValues(op).layout.count > LONGEST_ARRAY) {
            throw new IllegalArgumentException(op + ": " + x.layout + " has more elements than a Java array can hold");
        }
        A array = newArray.apply((int) x.layout.count);
        read(op, x, dtype, segmentOf(array));
        return array;
    }

    public static double item(TensorImpl x) {
        if (x.layout.count != 1) {
            throw new IllegalArgumentException("item: needs exactly one element, but the shape is " + x.layout);
        }
        try (var _ = new Pins("item", x.withValues("item"))) {
            return element(x, x.layout.offset).doubleValue();
        }
    }

    /** The element at a position in the pinned buffer: a Float, a Double, or a Long. */
    static Number element(TensorImpl x, long position) {
        MemorySegment bytes = MemorySegment.ofArray(new long[1]).asSlice(0, x.dtype.itemSize());
        x.device.read(x.buffer.address() + position * x.dtype.itemSize(), bytes);
        return switch (x.dtype) {
            case BOOL, UINT8 -> Long.valueOf(Byte.toUnsignedLong(bytes.get(ValueLayout.JAVA_BYTE, 0)));
            case INT8 -> Long.valueOf(bytes.get(ValueLayout.JAVA_BYTE, 0));
            case INT16 -> Long.valueOf(bytes.get(ValueLayout.JAVA_SHORT, 0));
            case INT32 -> Long.valueOf(bytes.get(ValueLayout.JAVA_INT, 0));
            case INT64 -> Long.valueOf(bytes.get(ValueLayout.JAVA_LONG, 0));
            case FLOAT16, BFLOAT16 -> Float.valueOf(HalfFloats.widen(x.dtype, bytes.get(ValueLayout.JAVA_SHORT, 0)));
            case FLOAT32 -> Float.valueOf(bytes.get(ValueLayout.JAVA_FLOAT, 0));
            case FLOAT64 -> Double.valueOf(bytes.get(ValueLayout.JAVA_DOUBLE, 0));
        };
    }

    /** Nested collections become nested arrays. An empty one counts as floats. */
    private static Object arrayOf(Collection<?> collection) {
        List<Object> items = new ArrayList<>();
        for (Object item : collection) {
            if (item == null || item instanceof TensorHandle) {
                throw new IllegalArgumentException(
                        item == null ? "tensor: the list holds null" : "tensor: the list holds tensors; use stack");
            }
            items.add(item instanceof Collection<?> row ? arrayOf(row) : item);
        }
        Class<?> type = items.isEmpty() ? Float.class : items.getFirst().getClass();
        Object array = Array.newInstance(unboxed(type), items.size());
        for (int i = 0; i < items.size(); i++) {
            if (items.get(i).getClass() != type) {
                throw new IllegalArgumentException("tensor: the list mixes " + type.getSimpleName() + " and "
                        + items.get(i).getClass().getSimpleName());
            }
            Array.set(array, i, items.get(i));
        }
        return array;
    }

    private static Class<?> unboxed(Class<?> type) {
        return MethodType.methodType(type).unwrap().returnType();
    }

    private static void read(String op, TensorImpl x, ScalarType dtype, MemorySegment host) {
        Layout layout = x.layout;
        if (x.dtype == dtype && layout.isDense()) {
            try (var _ = new Pins(op, x)) {
                x.device.read(x.address(), host);
            }
        } else if (layout.count <= MAX_STAGED_ELEMENTS) {
            OpScope.run(() -> read(op, Copies.copy(op, x, dtype), dtype, host));
        } else {
            // In halves, so that reading a large tensor does not take a second one.
            List<Layout> halves = layout.halves();
            long split = halves.getFirst().count * dtype.itemSize();
            read(op, x.alias(halves.getFirst()), dtype, host.asSlice(0, split));
            read(op, x.alias(halves.getLast()), dtype, host.asSlice(split));
        }
    }

    private static void write(@Nullable Object data, TensorImpl target, int[] index, int dim, long address) {
        long expected = target.layout.shape[dim];
        if (data == null || Array.getLength(data) != expected) {
            String at = Arrays.toString(Arrays.copyOf(index, dim)).replace(", ", "][");
            throw new IllegalArgumentException("tensor: the array is not rectangular: row " + at
                    + (data == null ? " is null" : " has length " + Array.getLength(data) + ", not " + expected));
        }
        if (data instanceof Object[] rows) {
            long stride = target.layout.strides[dim] * target.dtype.itemSize();
            for (index[dim] = 0; index[dim] < rows.length; index[dim]++) {
                write(rows[index[dim]], target, index, dim + 1, address + index[dim] * stride);
            }
        } else {
            target.device.write(segmentOf(data), address);
        }
    }

    private static MemorySegment segmentOf(Object array) {
        return switch (array) {
            case byte[] values -> MemorySegment.ofArray(values);
            case short[] values -> MemorySegment.ofArray(values);
            case int[] values -> MemorySegment.ofArray(values);
            case long[] values -> MemorySegment.ofArray(values);
            case float[] values -> MemorySegment.ofArray(values);
            case double[] values -> MemorySegment.ofArray(values);
            default -> {
                boolean[] values = (boolean[]) array;
                byte[] bytes = new byte[values.length];
                for (int i = 0; i < bytes.length; i++) {
                    bytes[i] = (byte) (values[i] ? 1 : 0);
                }
                yield MemorySegment.ofArray(bytes);
            }
        };
    }
}
