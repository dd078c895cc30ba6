package dev.tensorrepl.magics.plot;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Numbers to draw, which are read in pieces, so that looking at a large tensor takes no large copy. */
sealed interface Numbers {
    int PIECE = 1 << 16;

    long count();

    /** Returns a description such as {@code FLOAT32[3, 4]}. */
    String describe();

    /** Reads a stretch of a vector. */
    double[] read(long from, long to);

    void forEach(DoubleConsumer action);

    /** Returns the numbers of a tensor, or of an array or collection of numbers or of tensors with one element. */
    static Numbers of(String op, @Nullable Object values) {
        return switch (values) {
            case Tensor tensor -> new OfTensor(tensor);
            case double[] all -> new OfArray(DType.FLOAT64, all);
            case float[] all ->
                new OfArray(
                        DType.FLOAT32,
                        IntStream.range(0, all.length).mapToDouble(i -> all[i]).toArray());
            case int[] all ->
                new OfArray(DType.INT32, Arrays.stream(all).asDoubleStream().toArray());
            case long[] all ->
                new OfArray(DType.INT64, Arrays.stream(all).asDoubleStream().toArray());
            case null, default ->
                new OfArray(
                        DType.FLOAT64,
                        items(op, values).stream()
                                .mapToDouble(item -> number(op, item))
                                .toArray());
        };
    }

    /** The elements of an array or a collection. */
    static List<@Nullable Object> items(String op, @Nullable Object values) {
        List<@Nullable Object> items = new ArrayList<>();
        if (values instanceof Iterable<?> all) {
            all.forEach(items::add);
        } else if (values != null && values.getClass().isArray()) {
            IntStream.range(0, Array.getLength(values)).forEach(i -> items.add(Array.get(values, i)));
        } else {
            throw new IllegalArgumentException(op + ": needs a tensor, an array or a list, not " + name(values));
        }
        return items;
    }

    private static double number(String op, @Nullable Object item) {
        return switch (item) {
            case Number number -> number.doubleValue();
            case Tensor tensor when tensor.numel() == 1 -> tensor.item();
            case null, default ->
                throw new IllegalArgumentException(
                        op + ": each item must be a number or a tensor of one element, not " + name(item));
        };
    }

    private static String name(@Nullable Object value) {
        return switch (value) {
            case null -> "null";
            case Tensor tensor -> new OfTensor(tensor).describe();
            default -> "a " + value.getClass().getSimpleName();
        };
    }

    record OfTensor(Tensor tensor) implements Numbers {
        @Override
        public long count() {
            return tensor.numel();
        }

        @Override
        public String describe() {
            return tensor.dtype() + Arrays.toString(tensor.shape());
        }

        @Override
        public double[] read(long from, long to) {
            return tensor.get(from + ":" + to).toDoubleArray();
        }

        /** Visits the numbers row after row. */
        @Override
        public void forEach(DoubleConsumer action) {
            if (tensor.numel() <= PIECE) {
                Arrays.stream(tensor.toDoubleArray()).forEach(action);
            } else if (tensor.size(0) == 1) {
                new OfTensor(tensor.get(0)).forEach(action);
            } else {
                new OfTensor(tensor.get(":" + tensor.size(0) / 2)).forEach(action);
                new OfTensor(tensor.get(tensor.size(0) / 2 + ":")).forEach(action);
            }
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
    record OfArray(DType dtype, double[] values) implements Numbers {
        @Override
        public long count() {
            return values.length;
        }

        @Override
        public String describe() {
            return dtype + "[" + values.length + "]";
        }

        @Override
        public double[] read(long from, long to) {
            return Arrays.copyOfRange(values, (int) from, (int) to);
        }

        @Override
        public void forEach(DoubleConsumer action) {
            Arrays.stream(values).forEach(action);
        }
    }
}
