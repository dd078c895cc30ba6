package dev.tensorrepl.tensor;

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

    /** A tensor with no dimensions, beside one that has some, counts only with its category. */
    static DType of(Tensor a, Tensor b) {
        if ((a.layout.rank() == 0) == (b.layout.rank() == 0)) {
            return common(a.dtype, b.dtype);
        }
        DType scalar = a.layout.rank() == 0 ? a.dtype : b.dtype;
        DType other = a.layout.rank() == 0 ? b.dtype : a.dtype;
        return category(scalar) > category(other) ? scalar : other;
    }

    /** A Java number counts only with its category, and stands for that category's default dtype. */
    static DType withNumber(DType tensor, DType number) {
        if (category(number) <= category(tensor)) {
            return tensor;
        }
        return number.isFloatingPoint() ? DType.FLOAT32 : DType.INT64;
    }

    /** Whether a result may be written in place: a float never goes into an integer, nor an integer into a BOOL. */
    static boolean canWrite(DType result, DType target) {
        return category(result) <= category(target);
    }

    private static int category(DType dtype) {
        return dtype == DType.BOOL ? 0 : dtype.isFloatingPoint() ? 2 : 1;
    }
}
