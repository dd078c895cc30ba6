package dev.tensorrepl.launcher.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Results in the middle of an expression are freed at once, and nothing else ever is. */
class TemporariesTest {
    @RegisterExtension
    static final Repl repl = Repl.shared();

    @Test
    void aChainNeedsNoCollectionToReuseItsBuffers() {
        assertThat(repl.run("""
                var x = ones(1 << 16); int n = 2; resetPeakMemoryStats();
                for (int i = 0; i < 50; i++) x.mul(n * 0.5).add(x.neg()).exp().tanh().sum(0, true);
                println(maxMemoryAllocated() / x.nbytes());
                """)).isEqualTo("4");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "x.mul(2).get(0)",
                "x.mul(2).split(1).getFirst()",
                "x.mul(2).add_(0)",
                "x.mul(2).to(FLOAT32).contiguous().lock().unlock().requiresGrad_()",
                "(x.numel() > 0 ? x.mul(2) : x).add(0)",
                "x.add(x.numel() > 0 ? x.mul(1) : x)",
                "x.mul(1).add(x.numel() > 0 ? 1 : 2)",
                "x.mul(1).add(switch ((int) x.numel()) { case 1 -> x.mul(1); default -> x; })",
                "cat(0, x.mul(2), x.get(\":0\").neg())",
                "List.of(x.mul(2)).getFirst()",
                "(kept = x.mul(2)).neg().numel() > 0 ? kept : null",
                "noGrad(() -> x.mul(2))",
                "fuse(v -> v.add(x.mul(1))).apply(x)",
                "x.mul(1).mul(1).add(x.mul(1).mul(x.neg().neg()))",
                "fuse(v -> v.mul(1).add(v.neg().neg())).apply(x.mul(1))"
            })
    void whatCanStillBeReachedStays(String expression) {
        assertThat(repl.run("var x = ones(1); Tensor kept; var y = " + expression
                        + "; full(9, 1); println(y.item() + x.item());"))
                .isEqualTo("3.0");
    }

    @Test
    void aTemporaryThatHadAViewIsNotKeptForTheRestOfItsBlock() {
        assertThat(repl.run("{ ones(4, 4).t().sum(0).max(); println(memoryAllocated()); }"))
                .isEqualTo("0");
    }

    @Test
    void whatAGraphSavedAndAGradientStay() {
        assertThat(repl.run("""
                var w = full(3, 1).requiresGrad_();
                w.mul(2).square().mul(ones(1).add(1)).sum().backward();
                w.grad().neg(); w.contiguous().neg(); w.to(FLOAT32);
                println(w.grad().item() + w.item());
                """)).isEqualTo("51.0");
    }
}
