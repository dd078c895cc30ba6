package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.DeviceMemory.*;
import static dev.tensorrepl.tensor.Tensors.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What autograd keeps, frees and refuses. Its values are compared with PyTorch's in {@code src/test/python}. */
class AutogradTest {
    private static final long MIB = 1 << 20;

    private static Tensor parameter() {
        return ones(1 << 18).requiresGrad_();
    }

    /** The whole MiB that a result's graph keeps alive, besides its input. */
    private static long savedBy(UnaryOperator<Tensor> op) {
        Tensor w = parameter();
        long before = memoryUsed();
        Tensor end = op.apply(w.add(1)).sum();
        long saved = memoryUsed() - before;
        end.backward();
        w.zeroGrad();
        assertThat(memoryUsed() - before).as("after backward").isLessThan(MIB / 2);
        assertThat(end.requiresGrad() && w.requiresGrad()).isTrue();
        return Math.round((double) saved / MIB);
    }

    @Test
    void aGraphSavesOnlyWhatTheGradientNeedsAndFreesItInBackward() {
        assertThat(savedBy(x -> x.add(x).mul(2).neg().t().flip(0).cumsum(0).mean()))
                .isZero();
        assertThat(savedBy(x -> x.exp().mul(2))).isOne();
        assertThat(savedBy(x -> x.relu().square())).isOne();
        assertThat(savedBy(x -> x.mul(ones(1 << 18)))).isOne();
        assertThat(savedBy(x -> x.mul(x.neg()))).isEqualTo(2);
        assertThat(savedBy(x -> x.reshape(512, 512).matmul(ones(512, 1)))).isZero();
        assertThat(savedBy(x -> noGrad(x::exp).add(x))).isZero();
    }

    @Test
    void aGraphMayBeAHundredThousandStepsDeep() {
        Tensor w = ones(DType.FLOAT64).requiresGrad_();
        Tensor x = w;
        for (int i = 0; i < 100_000; i++) {
            x = i % 2 == 0 ? x.mul(w) : x.add(1);
        }
        x.backward();
        assertThat(w.grad().item()).isEqualTo(1 + 50_000.0 * 50_001 / 2);
    }

    @Test
    void aSavedTensorThatWasChangedIsRefusedBeforeAnyGradientChanges() {
        List<Consumer<Tensor>> changes = List.of(
                x -> x.add_(1),
                x -> x.get("1:").fill_(0),
                x -> x.detach().set("0", ones()),
                x -> x.set(arange(1), 5),
                Tensor::close);
        for (Consumer<Tensor> change : changes) {
            Tensor w = ones(3).requiresGrad_();
            Tensor data = ones(3);
            Tensor loss = w.mul(data).add(w).sum();
            change.accept(data);
            assertThatThrownBy(loss::backward)
                    .hasMessageStartingWith("backward: the FLOAT32[3] tensor that mul saved was");
            assertThat(w.grad()).isNull();
        }
    }

    @Test
    void anOptimizersStepCountsAsAChange() {
        Tensor w = ones(3).requiresGrad_();
        Tensor stale = w.square().sum();
        w.sum().backward();
        new SGD(List.of(w), 0.1).step();
        assertThatThrownBy(stale::backward).hasMessageContaining("changed in place");
    }

    @Test
    void gradientsNeverShareMemory() {
        Tensor a = ones(3).requiresGrad_();
        Tensor b = ones(3).requiresGrad_();
        Tensor seed = full(2, 3);
        a.add(b).backward(seed);
        a.grad().mul_(5);
        a.add(b).backward(seed);
        assertThat(cat(0, a.grad(), b.grad(), seed).toLongArray()).containsExactly(12, 12, 12, 4, 4, 4, 2, 2, 2);
    }

    @Test
    void viewsOfATransposedRootShareItsGradient() {
        Tensor w = arange(6).to(DType.FLOAT32).requiresGrad_();
        Tensor z = zeros(2, 3).t().detach();
        Tensor flat = z.t().view(6);
        z.add_(w.reshape(3, 2));
        flat.mul(arange(6)).sum().backward();
        assertThat(w.grad().toLongArray()).containsExactly(0, 3, 1, 4, 2, 5);
    }

    @Test
    void aGradientThatTheGraphSavedIsReadBeforeItIsAddedTo() {
        Tensor w = ones(1).requiresGrad_();
        Tensor u = ones(1).requiresGrad_();
        w.mul(3).backward();
        u.mul(w.grad()).add(w).backward();
        assertThat(cat(0, u.grad(), w.grad()).toLongArray()).containsExactly(3, 4);
    }

    @Test
    void whatIsOverwrittenGetsAGradientOfZero() {
        Tensor w = ones(1).requiresGrad_();
        w.mul(2).fill_(0).backward();
        assertThat(w.grad().item()).isZero();
    }

    @Test
    void noGradEndsWithItsCodeAndIsThatThreadsAlone() throws Exception {
        Tensor w = ones(1).requiresGrad_();
        assertThatThrownBy(() -> noGrad(() -> w.reshape(5))).hasMessageStartingWith("reshape");
        assertThat(w.neg().requiresGrad()).isTrue();
        noGrad(() -> {
            assertThat(w.neg().requiresGrad() || w.get(0).requiresGrad()).isFalse();
            assertThat(CompletableFuture.supplyAsync(w::neg, task -> new Thread(task).start())
                            .join()
                            .requiresGrad())
                    .isTrue();
        });
    }

    @Test
    void misuseSaysWhatToDo() {
        Tensor w = ones(3).requiresGrad_();
        Tensor spent = w.exp().sum();
        spent.backward();
        Map.<String, Runnable>of(
                        "backward: an earlier backward() has freed what exp saved", spent::backward,
                        "backward: needs one element, but the shape is [3]", w::backward,
                        "backward: this tensor depends on none", () -> ones(1).backward(),
                        "sub_: this tensor collects a gradient", () -> w.sub_(1),
                        "set: this tensor collects a gradient", () -> w.set("0", 1),
                        "grad: this tensor was computed", () -> w.sub(1).grad(),
                        "requiresGrad_: not defined for INT64", () -> arange(3).requiresGrad_(),
                        "Adam: parameter 1, FLOAT32[3], collects no gradient", () -> new Adam(List.of(w, w.mul(2)), 1),
                        "SGD: the learning rate must be 0 or more", () -> new SGD(List.of(w), -1),
                        "crossEntropy: label 3 is out of range", () -> crossEntropy(w, tensor(3)))
                .forEach((message, misuse) -> assertThatThrownBy(misuse::run).hasMessageStartingWith(message));
    }

    @Test
    void tenThousandTrainingStepsWithNoCloseKeepReservedMemoryFlat() {
        manualSeed(1);
        emptyCache();
        Tensor x = randn(512, 16);
        Tensor labels = x.matmul(randn(16, 4)).argmax(1);
        Tensor w = randn(16, 64).mul(0.2).requiresGrad_();
        Tensor b = zeros(64).requiresGrad_();
        Tensor v = randn(64, 4).mul(0.1).requiresGrad_();
        Optimizer optimizer = new Adam(List.of(w, b, v), 3e-3);
        long[] peaks = new long[5];
        long[] used = new long[peaks.length];
        for (int part = 0; part < peaks.length; part++) {
            resetPeakMemoryStats();
            for (int step = 0; step < 10_000 / peaks.length; step++) {
                Tensor batch = randint(0, 512, 64);
                optimizer.zeroGrad();
                crossEntropy(x.get(batch).matmul(w).add(b).relu().matmul(v), labels.get(batch))
                        .backward();
                optimizer.step();
            }
            peaks[part] = maxMemoryReserved();
            used[part] = memoryUsed();
        }
        assertThat(used).containsOnly(used[0]);
        // Leaking one activation a step would add 156 MiB. Dead ones may wait for a collection, up to a fixed amount.
        assertThat(LongStream.of(peaks).max().orElseThrow())
                .as(Arrays.toString(peaks))
                .isLessThan(used[0] + 40 * MIB);
        assertThat(x.matmul(w)
                        .add(b)
                        .relu()
                        .matmul(v)
                        .argmax(1)
                        .eq(labels)
                        .sum()
                        .item())
                .isGreaterThan(500);
    }
}
