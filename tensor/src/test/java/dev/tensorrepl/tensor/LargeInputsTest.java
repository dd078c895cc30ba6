package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.DeviceMemory.assertNoLeaks;
import static dev.tensorrepl.tensor.Tensors.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sizes at which ops are cut into tiles, rows and threads, which the comparison with PyTorch does not reach. */
@Tag("slow")
class LargeInputsTest {
    @BeforeEach
    void seed() {
        manualSeed(1);
    }

    @ParameterizedTest
    @CsvSource({"301, 130, 707", "1, 900, 2500", "2500, 900, 1", "17, 40000, 3", "700, 3, 600"})
    void matmulAgreesOnEveryPathAndLayout(long m, long k, long n) {
        Tensor a = randint(-3, 4, m, k);
        Tensor b = randint(-3, 4, k, n);
        long[] left = a.toLongArray();
        long[] right = b.toLongArray();
        long[] expected = new long[(int) (m * n)];
        Arrays.setAll(
                expected,
                at -> LongStream.range(0, k)
                        .map(i -> left[(int) (at / n * k + i)] * right[(int) (i * n + at % n)])
                        .sum());
        List<UnaryOperator<Tensor>> layouts =
                List.of(x -> x, x -> x.t().copy().t(), x -> cat(1, x, x).narrow(1, 0, x.size(1)));
        for (DType dtype : List.of(DType.INT32, DType.FLOAT32, DType.FLOAT64)) {
            for (UnaryOperator<Tensor> first : layouts) {
                for (UnaryOperator<Tensor> second : layouts) {
                    assertThat(first.apply(a.to(dtype))
                                    .matmul(second.apply(b.to(dtype)))
                                    .toLongArray())
                            .isEqualTo(expected);
                }
            }
        }
    }

    @Test
    void openBlasLoadsHereAndATransposedMatrixIsNotCopied() throws IOException {
        Tensor a = ones(512, 512);
        long before = DeviceMemory.memoryStats().get("allocation.all.allocated");
        a.t().matmul(a.t());
        assertThat(DeviceMemory.memoryStats()).containsEntry("allocation.all.allocated", before + 1);
        a.matmul(a.get(0));
        assertThat(Files.readString(Path.of("/proc/self/maps"))).contains("libopenblas");
    }

    @Test
    void pickingFromAStridedTensorDoesNotCopyIt() {
        Tensor x = arange(4_000_000).reshape(2000, 2000).t().get("::-1");
        Tensor at = tensor(new long[] {0, -1});
        DeviceMemory.resetPeakMemoryStats();
        x.set(List.of(at, at.flip()), tensor(7L));
        assertThat(x.get(at, at).toLongArray()).containsExactly(1999, 3_998_000);
        assertThat(x.get(0, -1).item() + x.get(-1, 0).item()).isEqualTo(14);
        assertThat(DeviceMemory.maxMemoryAllocated() - DeviceMemory.memoryAllocated())
                .isLessThan(1 << 20);
    }

    @Test
    void aLargeSystemIsSolved() {
        Tensor a = randn(DType.FLOAT64, 600, 600);
        Tensor x = randn(DType.FLOAT64, 600, 3);
        assertThat(a.solve(a.matmul(x)).allClose(x, 0, 1e-8)).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"1, 1500000", "3000, 400", "40000, 30"})
    void sortingAndScanningAgreeWithJava(int rows, int length) {
        Tensor x = randn(DType.FLOAT64, length, rows).mul(1000).round();
        double[] given = x.t().toDoubleArray();
        double[] sorted = given.clone();
        double[] sums = given.clone();
        for (int start = 0; start < given.length; start += length) {
            Arrays.sort(sorted, start, start + length);
            Arrays.parallelPrefix(sums, start, start + length, Double::sum);
        }
        assertThat(x.sort(0).t().equal(tensor(sorted).reshape(rows, length))).isTrue();
        assertThat(x.topk(20, 0, false).indices().equal(x.argsort(0).get(":20")))
                .isTrue();
        assertThat(x.cumsum(0).t().equal(tensor(sums).reshape(rows, length))).isTrue();
        assertThat(x.t().copy().cumsum(1).equal(tensor(sums).reshape(rows, length)))
                .isTrue();
        assertThat(x.gather(0, x.argmax(0, true)).equal(x.max(0, true))).isTrue();
        assertThat(x.t().get(x.t().gt(5)).toDoubleArray())
                .isEqualTo(DoubleStream.of(given).filter(v -> v > 5).toArray());
    }

    @Test
    void statisticsStayAccurateOverAHundredMillionFloats() {
        Tensor x = tensor(new float[] {1000.25f, 999.75f}).expand(50_000_000, 2);
        assertThat(x.sum().item()).isEqualTo(1e11f);
        assertThat(x.mean().item()).isEqualTo(1000);
        assertThat(x.std().item()).isEqualTo(0.25);
        assertThat(ones(1).expand(20_000_000).cumsum(0).get(-1).item()).isEqualTo(2e7);
    }

    @Test
    void anInterruptStopsLongOpsAndLeaksNothing() {
        Tensor x = rand(600, 600);
        List<Consumer<Tensor>> ops = List.of(t -> t.matmul(t), t -> t.sort(0), t -> t.cumsum(1), Tensor::nonzero);
        for (Consumer<Tensor> op : ops) {
            assertNoLeaks(() -> {
                Thread.currentThread().interrupt();
                try {
                    assertThatThrownBy(() -> op.accept(x)).isInstanceOf(CancellationException.class);
                } finally {
                    Thread.interrupted();
                }
            });
        }
    }
}
