package dev.tensorrepl.tensor;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static dev.tensorrepl.tensor.DType.UINT8;
import static dev.tensorrepl.tensor.DeviceMemory.emptyCache;
import static dev.tensorrepl.tensor.DeviceMemory.maxMemoryReserved;
import static dev.tensorrepl.tensor.DeviceMemory.memoryAllocated;
import static dev.tensorrepl.tensor.DeviceMemory.memoryReserved;
import static dev.tensorrepl.tensor.DeviceMemory.memoryUsed;
import static dev.tensorrepl.tensor.DeviceMemory.resetPeakMemoryStats;
import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.cat;
import static dev.tensorrepl.tensor.Tensors.cpu;
import static dev.tensorrepl.tensor.Tensors.empty;
import static dev.tensorrepl.tensor.Tensors.ones;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LifetimeTest {
    private final Allocator allocator = Internals.backend(cpu()).allocator();
    private final long defaultLimit = allocator.limit();

    @BeforeEach
    void startClean() {
        emptyCache();
        resetPeakMemoryStats();
        assertThat(memoryReserved()).isZero();
    }

    @AfterEach
    void restoreTheLimit() {
        allocator.setLimit(defaultLimit);
    }

    @ParameterizedTest
    @CsvSource({
        "1, 1000000",
        "1000, 100000",
        "100000, 5000",
        "300000, 2000",
        "1048576, 1000",
        "5000000, 100",
        "30000000, 30"
    })
    void aLoopReservesAtMostTwiceWhatReferenceCountingNeedsPlus64MiB(long elements, int passes) {
        Tensor x = ones(elements);
        for (int i = 0; i < passes; i++) {
            x = x.mul(.5).add(1);
        }
        assertThat(maxMemoryReserved()).isLessThanOrEqualTo(2 * 3 * x.nbytes() + 64 * MIB);
        assertThat(x.min().item()).isEqualTo(2);
    }

    @Test
    void unclosedTemporariesCompleteUnderALimit() {
        allocator.setLimit(200_000_000);
        for (int i = 0; i < 1000; i++) {
            assertThat(empty(10_000_000).nbytes()).isEqualTo(40_000_000);
        }
        assertThat(maxMemoryReserved()).isLessThanOrEqualTo(200_000_000);
    }

    @Test
    void growingByCatKeepsOnlyTheLastResult() {
        Tensor b = ones(1000);
        Tensor a = b;
        for (int i = 0; i < 1000; i++) {
            a = cat(0, a, b);
        }
        assertThat(memoryUsed()).isEqualTo(a.nbytes() + b.nbytes());
        assertThat(a.sum().item() + b.sum().item()).isEqualTo(1_002_000);
    }

    @Test
    void everLargerTemporariesDoNotPileUpInTheCache() {
        for (long mebibytes = 1; mebibytes <= 200; mebibytes++) {
            empty(UINT8, mebibytes * MIB);
        }
        assertThat(maxMemoryReserved()).isLessThan(GIB);
    }

    @Test
    void aFreedBlockOfTheWrongSizeDoesNotCauseAFailure() {
        allocator.setLimit(100 * MIB);
        empty(UINT8, 50 * MIB);
        assertThat(empty(UINT8, 75 * MIB).nbytes()).isEqualTo(75 * MIB);
    }

    @Test
    void aSmallSurvivorDoesNotCauseAFailure() {
        allocator.setLimit(150 * MIB);
        empty(UINT8, 100 * MIB).close();
        Tensor small = empty(UINT8, 2 * MIB);
        Tensor large = empty(UINT8, 100 * MIB);
        assertThat(memoryAllocated()).isEqualTo(102 * MIB);
        assertThat(small.nbytes() + large.nbytes()).isEqualTo(102 * MIB);
    }

    @Test
    void aViewKeepsItsBufferAfterTheParentIsDropped() {
        Tensor view = arange(1_000_000).get(5);
        assertThat(memoryUsed()).isEqualTo(8_000_000);
        assertThat(view.item()).isEqualTo(5);
    }

    @Test
    void useAfterCloseSaysSoForViewsToo() {
        Tensor x = ones(4);
        Tensor view = x.get("1:");
        x.close();
        assertThat(allocator.used()).isZero();
        List<Runnable> uses = List.of(
                view::exp,
                view::sum,
                view::toFloatArray,
                view::pointer,
                view::lock,
                () -> view.get(0),
                () -> view.add_(1),
                () -> ones(3).add(view),
                () -> cat(0, view),
                () -> view.fill_(1),
                () -> ones(3).equal(view));
        uses.forEach(use -> assertThatThrownBy(use::run)
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("is closed"));
        assertThat(view).hasToString("tensor(closed, shape=[3], dtype=FLOAT32)");
    }

    @Test
    void closingDuringAKernelLetsItFinish() throws Exception {
        for (int round = 0; round < 20; round++) {
            Tensor x = ones(4_000_000);
            CountDownLatch running = new CountDownLatch(1);
            FutureTask<String> reader = new FutureTask<>(() -> {
                try {
                    while (x.sum().item() == 4_000_000) {
                        running.countDown();
                    }
                    return "a wrong sum";
                } catch (IllegalStateException e) {
                    return e.getMessage();
                }
            });
            Thread.ofPlatform().start(reader);
            running.await();
            x.close();
            allocator.releaseCache();
            assertThat(reader.get()).contains("is closed");
        }
    }

    @Test
    void anInterruptStopsALargeOpAndLeaksNothing() {
        Tensor x = ones(1_000_000);
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(x::exp).isInstanceOf(CancellationException.class);
            assertThatThrownBy(x::sum).isInstanceOf(CancellationException.class);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThat(memoryUsed()).isEqualTo(4_000_000);
        assertThat(x.sum().item()).isEqualTo(1_000_000);
    }
}
