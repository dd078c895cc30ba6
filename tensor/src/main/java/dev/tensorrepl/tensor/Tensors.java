package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Distribution;
import java.util.Arrays;
import java.util.List;

/** Makes tensors. These are preloaded at the prompt; elsewhere, import them statically. */
public final class Tensors {
    private Tensors() {}

    /** A FLOAT32 tensor of zeros. */
    public static Tensor zeros(long... shape) {
        return zeros(DType.FLOAT32, shape);
    }

    /** A tensor of zeros. */
    public static Tensor zeros(DType dtype, long... shape) {
        return Copies.fill("zeros", Creation.empty("zeros", dtype, shape), 0);
    }

    /** A FLOAT32 tensor of ones. */
    public static Tensor ones(long... shape) {
        return ones(DType.FLOAT32, shape);
    }

    /** A tensor of ones. */
    public static Tensor ones(DType dtype, long... shape) {
        return Copies.fill("ones", Creation.empty("ones", dtype, shape), 1);
    }

    /** A FLOAT32 tensor of undefined elements. */
    public static Tensor empty(long... shape) {
        return empty(DType.FLOAT32, shape);
    }

    /** A tensor of undefined elements. */
    public static Tensor empty(DType dtype, long... shape) {
        return Creation.empty("empty", dtype, shape);
    }

    /** A FLOAT32 tensor of uniform random numbers in [0, 1). */
    public static Tensor rand(long... shape) {
        return rand(DType.FLOAT32, shape);
    }

    /** A tensor of uniform random numbers in [0, 1). */
    public static Tensor rand(DType dtype, long... shape) {
        return Creation.randomFloats("rand", new Distribution.Uniform(), dtype, shape);
    }

    /** A FLOAT32 tensor of uniform random numbers in [0, 1), under ArrayFire's name. */
    public static Tensor randu(long... shape) {
        return randu(DType.FLOAT32, shape);
    }

    /** A tensor of uniform random numbers in [0, 1), under ArrayFire's name. */
    public static Tensor randu(DType dtype, long... shape) {
        return Creation.randomFloats("randu", new Distribution.Uniform(), dtype, shape);
    }

    /** A FLOAT32 tensor of normal random numbers with mean 0 and variance 1. */
    public static Tensor randn(long... shape) {
        return randn(DType.FLOAT32, shape);
    }

    /** A tensor of normal random numbers with mean 0 and variance 1. */
    public static Tensor randn(DType dtype, long... shape) {
        return Creation.randomFloats("randn", new Distribution.Normal(), dtype, shape);
    }

    /** A FLOAT32 tensor with one value everywhere. */
    public static Tensor full(double value, long... shape) {
        return full(value, DType.FLOAT32, shape);
    }

    /** A tensor with one value everywhere. */
    public static Tensor full(double value, DType dtype, long... shape) {
        return Copies.fill("full", Creation.empty("full", dtype, shape), value);
    }

    /** An INT64 tensor of random whole numbers in [low, high). */
    public static Tensor randint(long low, long high, long... shape) {
        return randint(low, high, DType.INT64, shape);
    }

    /** A tensor of random whole numbers in [low, high). */
    public static Tensor randint(long low, long high, DType dtype, long... shape) {
        return Creation.randomIntegers(low, high, dtype, shape);
    }

    /** Makes the random tensors that follow repeatable, whatever the number of threads. */
    public static void manualSeed(long seed) {
        Creation.seed(seed);
    }

    /** The INT64 numbers from 0 up to, and without, {@code end}. */
    public static Tensor arange(long end) {
        return Creation.range(0, end, 1);
    }

    /** The INT64 numbers from {@code start} up to, and without, {@code end}. */
    public static Tensor arange(long start, long end) {
        return Creation.range(start, end, 1);
    }

    /** The INT64 numbers from {@code start} in steps toward, and without, {@code end}. */
    public static Tensor arange(long start, long end, long step) {
        return Creation.range(start, end, step);
    }

    /** {@code n} evenly spaced FLOAT32 numbers, with both ends. */
    public static Tensor linspace(double from, double to, long n) {
        return Creation.evenlySpaced(from, to, n);
    }

    /** The FLOAT32 identity matrix with {@code n} rows. */
    public static Tensor eye(long n) {
        return Creation.identity(n);
    }

    /** A copy of a rectangular primitive array, or of one number, that keeps its element type. */
    public static Tensor tensor(Object data) {
        return JavaArrays.toTensor(data);
    }

    /** Joins tensors along a dimension that they have. */
    public static Tensor cat(int dim, Tensor... tensors) {
        return cat(dim, Arrays.asList(tensors));
    }

    /** Joins tensors along a dimension that they have. */
    public static Tensor cat(int dim, List<Tensor> tensors) {
        return Copies.concatenate("cat", dim, tensors);
    }

    /** Joins tensors of one shape along a new dimension. */
    public static Tensor stack(int dim, Tensor... tensors) {
        return stack(dim, Arrays.asList(tensors));
    }

    /** Joins tensors of one shape along a new dimension. */
    public static Tensor stack(int dim, List<Tensor> tensors) {
        return Copies.stack(dim, tensors);
    }

    /** The host. */
    public static Device cpu() {
        return Device.CPU;
    }

    /** A CUDA device. Throws if there is none with this index. */
    public static Device cuda(int index) {
        return Device.of("cuda:" + index);
    }

    /** Whether a CUDA device can be used. This build has no CUDA backend. */
    public static boolean cudaAvailable() {
        return false;
    }
}
