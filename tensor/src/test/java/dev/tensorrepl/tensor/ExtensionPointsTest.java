package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.DeviceMemory.memoryUsed;
import static dev.tensorrepl.tensor.Tensors.getRngState;
import static dev.tensorrepl.tensor.Tensors.manualSeed;
import static dev.tensorrepl.tensor.Tensors.noGrad;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.randn;
import static dev.tensorrepl.tensor.Tensors.randperm;
import static dev.tensorrepl.tensor.Tensors.setRngState;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

/** What users can add to the library: ops with gradients, and optimizers. */
class ExtensionPointsTest {
    /** a * b, in which the test chooses the gradients. */
    private static final class Product extends AutogradFunction {
        private final BiFunction<Context, Tensor, List<Tensor>> gradients;
        private int backwardCalls;

        Product(BiFunction<Context, Tensor, List<Tensor>> gradients) {
            this.gradients = gradients;
        }

        Product() {
            this((context, grad) -> Arrays.asList(
                    context.needsGrad(0) ? grad.mul(context.saved(1)) : null,
                    context.needsGrad(1) ? grad.mul(context.saved(0)) : null));
        }

        @Override
        protected Tensor forward(Context context, Tensor... inputs) {
            context.save(inputs);
            return inputs[0].mul(inputs[1]);
        }

        @Override
        protected List<Tensor> backward(Context context, Tensor grad) {
            backwardCalls++;
            return gradients.apply(context, grad);
        }
    }

    private final Tensor a = tensor(new double[] {2, 3}).requiresGrad_();
    private final Tensor b = tensor(new double[] {5, 7}).requiresGrad_();

    @Test
    void oneCallOfBackwardServesEveryInputAndJoinsTheRestOfTheGraph() {
        Product product = new Product();
        product.apply(a.mul(10), b).add(a).sum().backward();
        assertThat(a.grad().toDoubleArray()).containsExactly(51, 71);
        assertThat(b.grad().toDoubleArray()).containsExactly(20, 30);
        assertThat(product.backwardCalls).isOne();
    }

    @Test
    void anInputThatIsGivenTwiceGetsBothGradients() {
        new Product().apply(a, a).sum().backward();
        assertThat(a.grad().toDoubleArray()).containsExactly(4, 6);
    }

    @Test
    void aNullGradientIsNone() {
        new Product((_, grad) -> Arrays.asList(null, grad))
                .apply(a.exp(), b)
                .sum()
                .backward();
        assertThat(a.grad()).isNull();
        assertThat(b.grad().toDoubleArray()).containsExactly(1, 1);
    }

    @Test
    void aGradientThatTheUserKeepsIsNeitherFreedNorChanged() {
        Tensor kept = tensor(new double[] {1, 2});
        Product product = new Product((_, _) -> List.of(kept, kept));
        product.apply(a, b.neg()).sum().backward();
        product.apply(a, b.neg()).sum().backward();
        assertThat(a.grad().toDoubleArray()).containsExactly(2, 4);
        assertThat(b.grad().toDoubleArray()).containsExactly(-2, -4);
        assertThat(kept.toDoubleArray()).containsExactly(1, 2);
    }

    @Test
    void nothingIsRecordedWhereNoGradientIsNeeded() {
        assertThat(noGrad(() -> new Product().apply(a, b)).requiresGrad()).isFalse();
        assertThat(new Product().apply(a.detach(), b.detach()).requiresGrad()).isFalse();
    }

    @Test
    void backwardLetsGoOfWhatWasSaved() {
        Tensor w = ones(1 << 18).requiresGrad_();
        long before = memoryUsed();
        Tensor end = new Product().apply(w.add(1), w.add(2)).sum();
        assertThat((memoryUsed() - before) >> 20).isEqualTo(2);
        end.backward();
        assertThat((memoryUsed() - before) >> 20).as("the gradient").isOne();
        assertThat(end.item() + w.grad().mean().item()).isEqualTo(6.0 * w.numel() + 5);
    }

    @Test
    void mistakesAreNamed() {
        assertThatThrownBy(new Product((_, grad) -> List.of(grad)).apply(a, b).sum()::backward)
                .hasMessage("Product.backward: gave 1 gradient for 2 inputs; give null for none");
        assertThatThrownBy(new Product((_, grad) -> List.of(grad, ones(3)))
                        .apply(a, b)
                        .sum()::backward)
                .hasMessage("Product.backward: gave a gradient [3] on cpu for input 1, which is [2] on cpu");
        assertThatThrownBy(new Product((context, grad) -> List.of(grad, context.saved(2)))
                        .apply(a, b)
                        .sum()::backward)
                .hasMessage("saved: there is no tensor 2, since forward saved 2");
        Tensor changed = a.add(1);
        Tensor end = new Product().apply(changed, b).sum();
        changed.add_(1);
        assertThatThrownBy(end::backward).hasMessageContainingAll("Product", "changed");
    }

    @Test
    void anOptimizerOfOnesOwnUpdatesTheParametersThatHaveGradients() {
        AbstractOptimizer signs = new AbstractOptimizer(List.of(a, b), 0.5) {
            @Override
            protected void update(int index, Tensor parameter, Tensor grad) {
                parameter.sub_(grad.sign().mul(learningRate()));
            }
        };
        a.sub(2.5).square().sum().backward();
        Tensor stale = a.square().sum();
        signs.step();
        assertThat(a.toDoubleArray()).containsExactly(2.5, 2.5);
        assertThat(b.toDoubleArray()).containsExactly(5, 7);
        assertThat(a.isLeaf()).isTrue();
        assertThatThrownBy(stale::backward).hasMessageContaining("changed");
        signs.zeroGrad();
        assertThat(a.grad()).isNull();
    }

    @Test
    void theGeneratorGoesOnFromARestoredState() {
        manualSeed(3);
        double[] earlier = randn(5).toDoubleArray();
        long state = getRngState();
        double[] normal = randn(5).toDoubleArray();
        long[] order = randperm(50).toLongArray();
        manualSeed(4);
        setRngState(state);
        assertThat(randn(5).toDoubleArray()).isEqualTo(normal).isNotEqualTo(earlier);
        assertThat(randperm(50).toLongArray()).isEqualTo(order);
    }
}
