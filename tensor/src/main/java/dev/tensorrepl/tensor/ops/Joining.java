package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Tensors put together, and taken apart into views. */
public final class Joining {
    private Joining() {}

    public static TensorImpl concatenate(String op, int dim, List<TensorImpl> parts) {
        TensorImpl first = firstOf(op, parts);
        if (first.layout.rank() == 0) {
            throw new IllegalArgumentException(op + ": tensors with no dimensions cannot be joined; use stack");
        }
        // As in PyTorch, a tensor of shape [0] joins with anything, so that a loop can start from one.
        List<TensorImpl> joined = parts.stream()
                .filter(part -> part.layout.rank() != 1 || part.layout.count > 0)
                .toList();
        joined = joined.isEmpty() ? parts : joined;
        Layout model = joined.getFirst().layout;
        int along = Layout.dimension(op, dim, model.rank());
        long length = 0;
        for (TensorImpl part : joined) {
            if (model.rank() == 0
                    || part.layout.rank() != model.rank()
                    || !Arrays.equals(part.layout.narrow(along, 0, 0).shape, model.narrow(along, 0, 0).shape)) {
                throw new IllegalArgumentException(op + ": cannot join " + model + " and " + part.layout
                        + " along dimension " + dim + ": all other sizes must be equal");
            }
            length = Math.addExact(length, part.layout.shape[along]);
        }
        ScalarType dtype = parts.stream().map(part -> part.dtype).reduce(first.dtype, Promotion::common);
        TensorImpl result = first.blank(op, dtype, model.narrow(along, 0, length).shape);
        long end = 0;
        for (TensorImpl part : joined) {
            long start = end;
            long size = part.layout.shape[along];
            Copies.write(op, part, result.alias(result.layout.narrow(along, start, size)));
            Autograd.link(op, result, part, (grad, _) -> grad.narrow(along, start, size));
            end += size;
        }
        for (TensorImpl part : parts) {
            if (part.layout.rank() == 1 && part.layout.count == 0) {
                Autograd.link(op, result, part, (grad, _) -> grad.blank(op, grad.dtype, new long[] {0}));
            }
        }
        return result;
    }

    public static TensorImpl stack(int dim, List<TensorImpl> parts) {
        Layout model = firstOf("stack", parts).layout;
        int along = Layout.dimension("stack", dim, model.rank() + 1);
        List<TensorImpl> lifted = new ArrayList<>();
        for (TensorImpl part : parts) {
            if (!Arrays.equals(part.layout.shape, model.shape)) {
                throw new IllegalArgumentException("stack: the shapes " + model + " and " + part.layout + " differ");
            }
            lifted.add(part.unsqueeze(along));
        }
        return concatenate("stack", along, lifted);
    }

    public static List<TensorImpl> split(TensorImpl x, long size, int dim) {
        long total = sizeOf("split", x, dim);
        if (size < 0 || (size == 0 && total > 0)) {
            throw new IllegalArgumentException("split: cannot cut " + total + " elements into parts of " + size);
        }
        return LongStream.range(0, total == 0 ? 1 : Math.ceilDiv(total, size))
                .mapToObj(i -> x.narrow(dim, i * size, Math.min(size, total - i * size)))
                .toList();
    }

    public static List<TensorImpl> split(TensorImpl x, long[] sizes, int dim) {
        long total = sizeOf("split", x, dim);
        if (LongStream.of(sizes).anyMatch(size -> size < 0)
                || LongStream.of(sizes).sum() != total) {
            throw new IllegalArgumentException(
                    "split: cannot cut " + total + " elements into parts of " + Arrays.toString(sizes));
        }
        List<TensorImpl> parts = new ArrayList<>();
        long start = 0;
        for (long size : sizes) {
            parts.add(x.narrow(dim, start, size));
            start += size;
        }
        return List.copyOf(parts);
    }

    public static List<TensorImpl> chunk(TensorImpl x, int count, int dim) {
        long total = sizeOf("chunk", x, dim);
        if (count < 1) {
            throw new IllegalArgumentException("chunk: cannot make " + count + " parts");
        }
        return total == 0 ? split(x, new long[count], dim) : split(x, Math.ceilDiv(total, count), dim);
    }

    public static List<TensorImpl> unbind(TensorImpl x, int dim) {
        return LongStream.range(0, sizeOf("unbind", x, dim))
                .mapToObj(i -> x.select(dim, i))
                .toList();
    }

    public static List<TensorImpl> meshgrid(List<TensorImpl> vectors) {
        firstOf("meshgrid", vectors);
        if (vectors.stream().anyMatch(vector -> vector.layout.rank() > 1)) {
            throw new IllegalArgumentException("meshgrid: needs vectors, not "
                    + vectors.stream().map(vector -> vector.layout).toList());
        }
        long[] shape = vectors.stream().mapToLong(vector -> vector.layout.count).toArray();
        return IntStream.range(0, shape.length)
                .mapToObj(own -> vectors.get(own)
                        .reshape(IntStream.range(0, shape.length)
                                .mapToLong(dim -> dim == own ? shape[dim] : 1)
                                .toArray())
                        .expand(shape))
                .toList();
    }

    private static long sizeOf(String op, TensorImpl x, int dim) {
        return x.layout.shape[Layout.dimension(op, dim, Views.requireDimensions(op, x, 1))];
    }

    private static TensorImpl firstOf(String op, List<TensorImpl> parts) {
        if (parts.isEmpty()) {
            throw new IllegalArgumentException(op + ": needs at least one tensor");
        }
        TensorImpl first = TensorImpl.argument(op, parts.getFirst());
        parts.forEach(part -> first.beside(op, part));
        return first;
    }
}
