package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.DType.FLOAT32;
import static dev.tensorrepl.tensor.DType.FLOAT64;
import static dev.tensorrepl.tensor.DType.INT16;
import static dev.tensorrepl.tensor.DType.INT32;
import static dev.tensorrepl.tensor.DType.INT64;
import static dev.tensorrepl.tensor.DType.UINT8;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Ops on seeded random shapes, strides and dtypes, against plain index arithmetic on Java arrays. */
class StridedOpsTest {
    private static final DType[] NUMBERS = {UINT8, INT16, INT32, INT64, FLOAT32, FLOAT64};

    private final Random random = new Random(7);

    /** A tensor with scrambled strides, and its elements in row-major order as they were written one by one. */
    private record Sample(Tensor tensor, List<Double> values) {}

    @Test
    void copiesAndBroadcastArithmeticMatch() {
        for (int round = 0; round < 150; round++) {
            long[] shape = shape();
            long[] smaller = Arrays.copyOfRange(shape, random.nextInt(shape.length + 1), shape.length);
            Arrays.setAll(smaller, dim -> random.nextInt(3) == 0 ? 1 : smaller[dim]);
            Sample a = sample(shape);
            Sample b = sample(smaller);
            double[] expected = new double[a.values().size()];
            Arrays.setAll(expected, i -> a.values().get(i) * b.values().get(project(i, shape, smaller)));

            assertThat(a.tensor().copy().toDoubleArray()).isEqualTo(unbox(a));
            assertThat(a.tensor().reshape(-1).toDoubleArray()).isEqualTo(unbox(a));
            assertThat(a.tensor().equal(a.tensor().to(FLOAT64).copy())).isTrue();
            assertThat(b.tensor().mul(a.tensor()).toDoubleArray()).isEqualTo(expected);
            assertThat(a.tensor().mul_(b.tensor().to(UINT8)).toDoubleArray()).isEqualTo(expected);
        }
    }

    @Test
    void reductionsMatch() {
        for (int round = 0; round < 150; round++) {
            long[] shape = shape();
            Sample a = sample(shape);
            int[] dims = IntStream.range(0, shape.length)
                    .filter(_ -> random.nextBoolean())
                    .toArray();
            long[] kept = shape.clone();
            (dims.length == 0 ? IntStream.range(0, shape.length) : IntStream.of(dims)).forEach(dim -> kept[dim] = 1);
            double[] sums = new double[(int) count(kept)];
            double[] maxima = new double[sums.length];
            for (int i = 0; i < a.values().size(); i++) {
                int out = project(i, shape, kept);
                sums[out] += a.values().get(i);
                maxima[out] = Math.max(maxima[out], a.values().get(i));
            }
            assertThat(a.tensor().sum(dims).toDoubleArray())
                    .as("%s", Arrays.toString(shape))
                    .isEqualTo(sums);
            if (count(shape) > 0) {
                assertThat(a.tensor().max(dims).toDoubleArray()).isEqualTo(maxima);
            }
        }
    }

    @Test
    void reshapingAViewKeepsTheOrderOfElements() {
        for (int round = 0; round < 300; round++) {
            Sample a = sample(new long[] {2, 1, 6, 4});
            long[] shape = {1, 1, 1, 1};
            IntStream.of(2, 2, 2, 2, 3).forEach(factor -> shape[random.nextInt(4)] *= factor);
            assertThat(a.tensor().reshape(shape).toDoubleArray()).isEqualTo(unbox(a));
        }
    }

    private long[] shape() {
        long[] shape = new long[random.nextInt(5)];
        do {
            Arrays.setAll(
                    shape,
                    _ -> random.nextInt(40) == 0
                            ? 0
                            : 1 + random.nextInt(1 << (1 + random.nextInt(random.nextBoolean() ? 3 : 18))));
        } while (LongStream.of(shape).asDoubleStream().reduce(1, (x, y) -> x * Math.max(1, y)) > 400_000);
        return shape;
    }

    private Sample sample(long[] shape) {
        int rank = shape.length;
        int a = rank == 0 ? 0 : random.nextInt(rank);
        int b = rank == 0 ? 0 : random.nextInt(rank);
        long[] steps = new long[rank];
        Arrays.setAll(steps, _ -> new long[] {1, 1, 1, -1, 2}[random.nextInt(5)]);
        IntUnaryOperator stored = dim -> dim == a ? b : dim == b ? a : dim;
        long[] base = new long[rank];
        Arrays.setAll(base, dim -> shape[stored.applyAsInt(dim)] * Math.abs(steps[stored.applyAsInt(dim)]));
        double[] data = random.ints(count(base), 0, 12).asDoubleStream().toArray();
        Tensor view = tensor(data)
                .to(NUMBERS[random.nextInt(NUMBERS.length)])
                .reshape(base)
                .transpose(a, b)
                .get(LongStream.of(steps).mapToObj(step -> "::" + step).collect(Collectors.joining(",")));
        List<Double> values = new ArrayList<>();
        for (int i = 0; i < count(shape); i++) {
            long[] index = unravel(i, shape);
            long position = 0;
            for (int dim = 0; dim < rank; dim++) {
                int d = stored.applyAsInt(dim);
                position = position * base[dim] + (steps[d] < 0 ? shape[d] - 1 - index[d] : index[d] * steps[d]);
            }
            values.add(data[(int) position]);
        }
        return new Sample(view, values);
    }

    /** The flat index in a broadcast shape that a flat index in the full shape lands on. */
    private static int project(int flat, long[] shape, long[] smaller) {
        long[] index = unravel(flat, shape);
        long result = 0;
        for (int dim = 0; dim < smaller.length; dim++) {
            result = result * smaller[dim] + (smaller[dim] == 1 ? 0 : index[shape.length - smaller.length + dim]);
        }
        return (int) result;
    }

    private static long[] unravel(long flat, long[] shape) {
        long[] index = new long[shape.length];
        for (int dim = shape.length - 1; dim >= 0; flat /= shape[dim--]) {
            index[dim] = flat % shape[dim];
        }
        return index;
    }

    private static long count(long[] shape) {
        return LongStream.of(shape).reduce(1, (x, y) -> x * y);
    }

    private static double[] unbox(Sample sample) {
        return sample.values().stream().mapToDouble(Double::doubleValue).toArray();
    }
}
