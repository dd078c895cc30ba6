package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.DType.BFLOAT16;
import static dev.tensorrepl.tensor.DType.FLOAT32;
import static dev.tensorrepl.tensor.DType.FLOAT64;
import static dev.tensorrepl.tensor.DType.INT64;
import static dev.tensorrepl.tensor.TensorFiles.loadAll;
import static dev.tensorrepl.tensor.TensorFiles.saveAll;
import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.crossEntropy;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.randn;
import static dev.tensorrepl.tensor.Tensors.zerosLike;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.AdamW;
import dev.tensorrepl.tensor.SGD;
import dev.tensorrepl.tensor.Tensor;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.DoubleSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** State dicts, and the conversion of a layer's tensors. */
class LayerStateTest {
    private static final class Tied extends Layer {
        final Embedding tokens = new Embedding(9, 16);
        final Linear head = new Linear(16, 9, false);
        transient Tensor table = ones(16);

        Tied() {
            head.weight = tokens.weight;
        }

        @Override
        public Tensor forward(Tensor x) {
            return head.forward(tokens.forward(x).mul(table));
        }
    }

    @Test
    void theKeysArePyTorchs() {
        assertThat(new Sequential(new Conv2d(1, 1, 1), new ReLU(), new BatchNorm2d(1))
                        .stateDict()
                        .keySet())
                .containsExactly(
                        "0.weight",
                        "0.bias",
                        "2.weight",
                        "2.bias",
                        "2.running_mean",
                        "2.running_var",
                        "2.num_batches_tracked");
        assertThat(new MultiheadAttention(2, 1).stateDict().keySet())
                .containsExactly("in_proj_weight", "in_proj_bias", "out_proj.weight", "out_proj.bias");
        assertThat(new LSTM(1, 1, 2).stateDict().keySet())
                .endsWith("bias_hh_l0", "weight_ih_l1", "weight_hh_l1", "bias_ih_l1", "bias_hh_l1");
    }

    @Test
    void aModelThatLoadsAnothersFileComputesTheSame(@TempDir Path folder) {
        Layer saved = model();
        Layer loaded = model();
        Tensor x = randn(2, 4);
        assertThat(loaded.forward(x).equal(saved.forward(x))).isFalse();
        String file = folder.resolve("model.safetensors").toString();
        saveAll(saved.stateDict(), file);
        loaded.loadStateDict(loadAll(file));
        assertThat(loaded.forward(x).equal(saved.forward(x))).isTrue();
    }

    @Test
    void aStateThatDoesNotFitIsRefusedWithEveryKeyAndChangesNothing() {
        Layer model = model();
        Tensor first = model.parameters().getFirst().copy();
        Map<String, Tensor> dict = model.stateDict();
        dict.replaceAll((_, tensor) -> zerosLike(tensor));
        dict.remove("0.bias");
        dict.remove("2.weight");
        dict.put("extra", ones(1));
        dict.put("2.bias", ones(2, 4));
        assertThatThrownBy(() -> model.loadStateDict(dict))
                .hasMessageContainingAll(
                        "missing: 0.bias, 2.weight", "unexpected: extra", "misshapen: 2.bias is [2, 4], not [4]");
        assertThat(first.equal(model.parameters().getFirst())).isTrue();
    }

    @Test
    void anErrorNamesTheLayerAndItsPlaceInTheModel() {
        assertThatThrownBy(() -> new Linear(2, 3).forward(ones(5))).hasMessage("Linear(2, 3): needs [..., 2], not [5]");
        assertThatThrownBy(() -> new Sequential(new ReLU(), new Linear(2, 3)).forward(ones(5)))
                .hasMessageStartingWith("Sequential[1], Linear(2, 3): needs");
    }

    @Test
    void toConvertsFloatsAndTheirGradientsButNoIntegers() {
        BatchNorm2d layer = new BatchNorm2d(1);
        layer.forward(randn(3, 1, 1, 1)).sum().backward();
        layer.to(FLOAT64);
        assertThat(layer.stateDict().values())
                .extracting(Tensor::dtype)
                .containsExactly(FLOAT64, FLOAT64, FLOAT64, FLOAT64, INT64);
        assertThat(layer.bias.grad().dtype()).isEqualTo(FLOAT64);
        assertThat(layer.bias.grad().item()).isEqualTo(3);
    }

    @Test
    void tiedWeightsStayTiedInBfloat16AndTrain() {
        Layer tied = new Tied().to(BFLOAT16);
        AdamW adam = new AdamW(tied.parameters(), .05);
        Tensor ids = arange(9);
        DoubleSupplier step = () -> {
            adam.zeroGrad();
            Tensor loss = crossEntropy(tied.forward(ids), ids.roll(1, 0));
            loss.backward();
            adam.step();
            return loss.item();
        };
        double first = step.getAsDouble();
        for (int i = 0; i < 50; i++) {
            var _ = step.getAsDouble();
        }
        assertThat(tied.parameters()).extracting(Tensor::dtype).containsExactly(BFLOAT16);
        assertThat(tied.stateDict().keySet()).containsExactly("tokens.weight", "head.weight");
        assertThat(step.getAsDouble()).isLessThan(first / 4);
    }

    @Test
    void anOptimizerFromBeforeAConversionSaysSo() {
        Layer model = model();
        SGD early = new SGD(model.parameters(), .1);
        model.to(FLOAT32);
        early.step();
        model.to(FLOAT64).forward(randn(FLOAT64, 2, 4)).sum().backward();
        assertThatThrownBy(early::step).hasMessageContaining("make the optimizer after it");
    }

    private static Layer model() {
        return new Sequential(new Linear(4, 8), new GELU(), new Linear(8, 4));
    }
}
