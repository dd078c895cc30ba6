package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** PyTorch's rules for the dtype of a result. */
final class Promotion {
    private Promotion() {}

    /** The smallest dtype for the values of both. */
    static DType common(DType a, DType b) {
        if (category(a) != category(b)) {
            return category(a) > category(b) ? a : b;
        }
        if (a != b && a.itemSize() == b.itemSize()) {
            return a.isFloatingPoint() ? DType.FLOAT32 : DType.INT16;
        }
        return a.itemSize() > b.itemSize() ? a : b;
    }

    /**
     * Of the terms from one on. Tensors with dimensions decide. One with none counts only where its category is higher,
     * and a Java number, which stands for its category's default dtype, only where it is higher still.
     */
    static DType of(Term[] terms, int first) {
        DType shaped = null;
        DType single = null;
        DType number = null;
        for (int k = first; k < terms.length; k++) {
            switch (terms[k]) {
                case Tensor tensor when tensor.layout.rank() > 0 -> shaped = with(shaped, tensor.dtype);
                case Tensor tensor -> single = with(single, tensor.dtype);
                case Literal literal -> number = with(number, literal.isWhole() ? DType.INT64 : DType.FLOAT32);
            }
        }
        return requireNonNull(unlessOutranked(shaped, unlessOutranked(single, number)));
    }

    static Tensor requireFloat(String op, Tensor x) {
        if (!x.dtype.isFloatingPoint()) {
            throw notDefined(op, x.dtype, DType.FLOAT32);
        }
        return x;
    }

    static IllegalArgumentException notDefined(String op, DType dtype, DType suggested) {
        return new IllegalArgumentException(
                op + ": not defined for " + dtype + "; convert first, as with to(" + suggested + ")");
    }

    /** Whether a result may be written in place: a float never goes into an integer, nor an integer into a BOOL. */
    static boolean canWrite(DType result, DType target) {
        return category(result) <= category(target);
    }

    private static DType with(@Nullable DType earlier, DType dtype) {
        return earlier == null ? dtype : common(earlier, dtype);
    }

    private static @Nullable DType unlessOutranked(@Nullable DType strong, @Nullable DType weak) {
        return strong == null || (weak != null && category(weak) > category(strong)) ? weak : strong;
    }

    private static int category(DType dtype) {
        return dtype == DType.BOOL ? 0 : dtype.isFloatingPoint() ? 2 : 1;
    }
}
