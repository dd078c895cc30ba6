package dev.tensorrepl.usage;

import static java.util.concurrent.CompletableFuture.runAsync;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.Adam;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

/** Outside the library's packages, as a user's test is. */
class LeakCheckTest {
    @Test
    void passesWhenOnlyTemporariesWereMade() {
        Tensor earlier = Tensors.ones(4);
        DeviceMemory.assertNoLeaks(() -> earlier.add_(earlier.mul(2)));
        assertThat(earlier.sum().item()).isEqualTo(12);
    }

    @Test
    void saysWhereWhatIsLeftWasMade() {
        List<Tensor> kept = new ArrayList<>();
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> leakTwice(kept)))
                .isInstanceOf(AssertionError.class)
                .hasMessageMatching(
                        "800 B in 2 buffers left behind:\n  800 B in 2 buffers made in LeakCheckTest.java:\\d+  .*leakTwice");
    }

    @Test
    void aWarmTrainingStepPassesUntilItKeepsSomething() {
        Tensor x = Tensors.ones(8, 100);
        Tensor w = Tensors.ones(100).requiresGrad_();
        Adam adam = new Adam(List.of(w), 0.1);
        Runnable step = () -> {
            adam.zeroGrad();
            x.mul(w).sum().backward();
            adam.step();
        };
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(step)).isInstanceOf(AssertionError.class);
        DeviceMemory.assertNoLeaks(step);

        List<Tensor> kept = new ArrayList<>();
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> {
                    step.run();
                    leakTwice(kept);
                }))
                .hasMessageMatching("800 B in 2 buffers left behind:\n.*leakTwice");
    }

    @Test
    void aReplacementLeaksOnlyIfItIsLarger() {
        Tensor[] state = {Tensors.ones(100)};
        DeviceMemory.assertNoLeaks(() -> state[0] = Tensors.ones(50));
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> state[0] = Tensors.ones(60)))
                .hasMessageStartingWith("240 B in 1 buffer left behind, which is 40 B more than was freed:");
    }

    @Test
    void earlierGarbageExcusesNothing() {
        List<Tensor> kept = new ArrayList<>();
        leakTwice(kept);
        kept.clear();
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> leakTwice(kept)))
                .hasMessageStartingWith("800 B in 2 buffers left behind:");
    }

    @Test
    void whatAnotherThreadMakesIsNotBlamedAndWhatItDropsExcusesNothing() {
        List<Tensor> theirs = new ArrayList<>();
        List<Tensor> kept = new ArrayList<>();
        try (ExecutorService other = Executors.newSingleThreadExecutor()) {
            runAsync(() -> {}, other).join();
            DeviceMemory.assertNoLeaks(
                    () -> runAsync(() -> leakTwice(theirs), other).join());
            assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> {
                        runAsync(theirs::clear, other).join();
                        leakTwice(kept);
                    }))
                    .hasMessageStartingWith("800 B in 2 buffers left behind:");
        }
    }

    @Test
    void aThreadThatTheBlockStartsIsPartOfThatBlockAlone() {
        List<Tensor> kept = new ArrayList<>();
        try (ExecutorService lazy = Executors.newSingleThreadExecutor()) {
            Runnable block = () -> runAsync(() -> leakTwice(kept), lazy).join();
            assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(block))
                    .hasMessageMatching("800 B in 2 buffers left behind:\n.*leakTwice");
            DeviceMemory.assertNoLeaks(block);
        }
    }

    @Test
    void anInnerCheckHidesNothingFromAnOuterOne() {
        List<Tensor> kept = new ArrayList<>();
        assertThatThrownBy(() -> DeviceMemory.assertNoLeaks(() -> {
                    leakTwice(kept);
                    DeviceMemory.assertNoLeaks(() -> Tensors.ones(3));
                    leakTwice(kept);
                }))
                .hasMessageMatching(".* in 4 buffers left behind:\n.*leakTwice");
    }

    private static void leakTwice(List<Tensor> kept) {
        for (int i = 0; i < 2; i++) {
            kept.add(Tensors.ones(100).exp());
        }
    }
}
