package dev.tensorrepl.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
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

    private static void leakTwice(List<Tensor> kept) {
        for (int i = 0; i < 2; i++) {
            kept.add(Tensors.ones(100).exp());
        }
    }
}
