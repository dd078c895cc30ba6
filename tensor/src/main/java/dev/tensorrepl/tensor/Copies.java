package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Ops that move elements unchanged but for their dtype: copy, convert, assign, fill and join. */
final class Copies {
    private Copies() {}

    static Tensor copy(String op, Tensor source, DType dtype) {
        return write(op, source, source.open(op).blank(op, dtype, source.layout.shape));
    }

    static void assign(String op, Tensor source, Tensor target) {
        // As in NumPy, leading dimensions of size 1 do not count.
        Tensor trimmed = Tensor.argument(op, source);
        while (trimmed.layout.rank() > target.layout.rank() && trimmed.layout.shape[0] == 1) {
            trimmed = trimmed.get(0);
        }
        requireFits(op, trimmed, target);
        withoutClash(trimmed, target, safe -> write(op, safe, target));
    }

    static Tensor fill(String op, Tensor target, long value) {
        requireInRange(op, target.dtype, value >= target.dtype.lowest && value <= target.dtype.highest, value);
        return fill(op, target, Operand.of(value));
    }

    static Tensor fill(String op, Tensor target, double value) {
        DType dtype = target.dtype;
        requireInRange(op, dtype, value >= (double) dtype.lowest && value < (double) dtype.highest + 1, value);
        return fill(op, target, Operand.of(value));
    }

    static Tensor concatenate(String op, int dim, List<Tensor> parts) {
        Tensor first = firstOf(op, parts);
        if (first.layout.rank() == 0) {
            throw new IllegalArgumentException(op + ": tensors with no dimensions cannot be joined; use stack");
        }
        // As in PyTorch, a tensor of shape [0] joins with anything, so that a loop can start from one.
        List<Tensor> joined = parts.stream()
                .filter(part -> part.layout.rank() != 1 || part.layout.count > 0)
                .toList();
        Layout model = (joined.isEmpty() ? first : joined.getFirst()).layout;
        int along = Layout.dimension(op, dim, model.rank());
        long length = 0;
        for (Tensor part : joined) {
            if (model.rank() == 0
                    || part.layout.rank() != model.rank()
                    || !Arrays.equals(part.layout.narrow(along, 0, 0).shape, model.narrow(along, 0, 0).shape)) {
                throw new IllegalArgumentException(op + ": cannot join " + model + " and " + part.layout
                        + " along dimension " + dim + ": all other sizes must be equal");
            }
            length = Math.addExact(length, part.layout.shape[along]);
        }
        DType dtype = parts.stream().map(Tensor::dtype).reduce(first.dtype, Promotion::common);
        Tensor result = first.blank(op, dtype, model.narrow(along, 0, length).shape);
        long start = 0;
        for (Tensor part : joined) {
            write(op, part, result.view(result.layout.narrow(along, start, part.layout.shape[along])));
            start += part.layout.shape[along];
        }
        return result;
    }

    static Tensor stack(int dim, List<Tensor> parts) {
        Layout model = firstOf("stack", parts).layout;
        int along = Layout.dimension("stack", dim, model.rank() + 1);
        List<Tensor> lifted = new ArrayList<>();
        for (Tensor part : parts) {
            if (!Arrays.equals(part.layout.shape, model.shape)) {
                throw new IllegalArgumentException("stack: the shapes " + model + " and " + part.layout + " differ");
            }
            lifted.add(Views.insertDimension(part, along));
        }
        return concatenate("stack", along, lifted);
    }

    static void requireFits(String op, Tensor source, Tensor target) {
        if (!Arrays.equals(Layout.broadcast(op, target.layout.shape, source.layout.shape), target.layout.shape)) {
            throw new IllegalArgumentException(op + ": cannot write " + source.layout + " into " + target.layout);
        }
    }

    /** Runs a write with its source, or with a passing copy if writing the target would change the source midway. */
    static Tensor withoutClash(Tensor source, Tensor target, UnaryOperator<Tensor> write) {
        if (!source.buffer.equals(target.buffer) || !source.layout.clashesWith(target.layout)) {
            return write.apply(source);
        }
        try (Tensor copy = source.copy()) {
            return write.apply(copy);
        }
    }

    private static Tensor firstOf(String op, List<Tensor> parts) {
        if (parts.isEmpty()) {
            throw new IllegalArgumentException(op + ": needs at least one tensor");
        }
        parts.forEach(part -> Tensor.argument(op, part));
        return parts.getFirst();
    }

    private static Tensor write(String op, Tensor source, Tensor target) {
        try (var _ = new Pins(op, target, source)) {
            target.compute(Formula.COPY, source.dtype, source.operand(target.layout.rank()));
        }
        return target;
    }

    private static Tensor fill(String op, Tensor target, Operand value) {
        try (var _ = new Pins(op, target)) {
            target.compute(Formula.COPY, target.dtype, value);
        }
        return target;
    }

    private static void requireInRange(String op, DType dtype, boolean inRange, Number value) {
        if (!inRange && dtype != DType.BOOL && !dtype.isFloatingPoint()) {
            throw new IllegalArgumentException(op + ": " + value + " does not fit " + dtype + ", which holds "
                    + dtype.lowest + " to " + dtype.highest);
        }
    }
}
