package dev.tensorrepl.nn;

import static dev.tensorrepl.nn.Functions.avgPool2d;
import static dev.tensorrepl.nn.Functions.clipGradNorm_;
import static dev.tensorrepl.nn.Functions.scaledDotProductAttention;
import static dev.tensorrepl.tensor.DType.FLOAT32;
import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.eye;
import static dev.tensorrepl.tensor.Tensors.manualSeed;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.Tensors.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tensorrepl.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Each expected value is worked out from the layer's definition, on inputs that are small enough to follow. */
class LayerValuesTest {
    @Test
    void aLinearLayerMultipliesByTheTransposedWeightAndAddsTheBias() {
        Linear layer = new Linear(2, 3);
        layer.loadStateDict(Map.of("weight", floats(1, 2, 3, 4, 5, 6).reshape(3, 2), "bias", floats(10, 20, 30)));
        Tensor y = layer.forward(floats(1, -1, 2, 0).reshape(2, 2));
        assertThat(y.shape()).containsExactly(2, 3);
        assertValues(y, 9, 19, 29, 12, 26, 40);
        y.sum().backward();
        assertValues(layer.weight.grad(), 3, -1, 3, -1, 3, -1);
        assertValues(layer.bias.grad(), 2, 2, 2);
    }

    @Test
    void aConvolutionAlongOneDimensionHonoursStridePaddingAndDilation() {
        Conv1d layer = new Conv1d(1, 1, 2, 2, 1, 2, 1, false);
        layer.weight = floats(1, 10).reshape(1, 1, 2);
        // Padded, the input is 0 1 2 3 4 5 0, and the windows are (0, 2), (2, 4) and (4, 0).
        assertValues(layer.forward(floats(1, 2, 3, 4, 5).reshape(1, 1, 5)), 20, 42, 4);
    }

    @Test
    void aConvolutionOfImagesDoesNotFlipItsKernel() {
        Conv2d layer = new Conv2d(1, 1, 2);
        layer.loadStateDict(Map.of("weight", floats(1, 0, 0, 10).reshape(1, 1, 2, 2), "bias", floats(.5f)));
        Tensor y = layer.forward(arange(9).to(FLOAT32).reshape(1, 1, 3, 3));
        assertThat(y.shape()).containsExactly(1, 1, 2, 2);
        assertValues(y, 40.5, 51.5, 73.5, 84.5);
    }

    @Test
    void groupsOfChannelsDoNotMix() {
        Conv2d layer = new Conv2d(2, 2, 1, 1, 0, 1, 2, false);
        assertThat(layer.weight.shape()).containsExactly(2, 1, 1, 1);
        assertThat(layer).hasToString("Conv2d(2, 2, 1)");
        layer.weight = floats(2, 3).reshape(2, 1, 1, 1);
        assertValues(layer.forward(floats(1, 10).reshape(1, 2, 1, 1)), 2, 30);
        assertThatThrownBy(() -> new Conv1d(3, 4, 1, 1, 0, 1, 2, true))
                .hasMessage("Conv1d: 3 and 4 channels cannot both be split into 2 groups");
        assertThatThrownBy(() -> new Conv2d(2, 2, 1, 0, 0)).hasMessage("Conv2d: the stride must be 1 or more, not 0");
    }

    @Test
    void poolingTakesTheLargestOrTheMeanOfEachWindow() {
        Tensor x = floats(1, 2, -5, -6, 3, 4, -7, -8).reshape(1, 1, 2, 4);
        assertValues(new MaxPool2d(2).forward(x), 4, -5);
        assertValues(avgPool2d(x, 2), 2.5, -6.5);
    }

    @Test
    void paddingNeverWinsAMaximumButCountsInAMean() {
        Tensor x = floats(-4).reshape(1, 1, 1, 1);
        assertValues(new MaxPool2d(2, 2, 1).forward(x), -4);
        assertValues(avgPool2d(x, 2, 2, 1), -1);
    }

    @Test
    void aLayerNormCentresEachRowAndAnRmsNormDoesNot() {
        Tensor x = floats(1, 7, -2, -14).reshape(2, 2);
        assertValues(new LayerNorm(2, 0).forward(x), -1, 1, 1, -1);
        // The rows' root mean squares are 5 and 10.
        assertValues(new RMSNorm(2, 0).forward(x), .2, 1.4, -.2, -1.4);
    }

    @Test
    void aBatchNormLearnsUnbiasedStatisticsAndUsesThemAfterEval() {
        BatchNorm2d layer = new BatchNorm2d(1, 0, .5);
        assertValues(layer.forward(floats(2, 6).reshape(2, 1, 1, 1)), -1, 1);
        // Halfway from 0 to the mean of 4, and from 1 to the unbiased variance of 8.
        assertValues(layer.runningMean, 2);
        assertValues(layer.runningVar, 4.5);
        assertValues(layer.eval().forward(floats(5).reshape(1, 1, 1, 1)), Math.sqrt(2));
        assertValues(layer.numBatchesTracked, 1);
    }

    @Test
    void anEmbeddingsGradientAddsUpOverRepeatedIndices() {
        Embedding layer = new Embedding(3, 2);
        layer.loadStateDict(Map.of("weight", arange(6).reshape(3, 2)));
        Tensor y = layer.forward(tensor(new long[] {2, 0, 2}));
        assertValues(y, 4, 5, 0, 1, 4, 5);
        y.sum().backward();
        assertValues(layer.weight.grad(), 1, 1, 0, 0, 2, 2);
    }

    @Test
    void dropoutScalesWhatItKeepsAndDoesNothingAfterEval() {
        manualSeed(1);
        Dropout layer = new Dropout(.75);
        Tensor y = layer.forward(ones(4000));
        assertThat(y.toDoubleArray()).containsOnly(0, 4);
        assertThat(y.mean().item()).isCloseTo(1, within(.15));
        assertValues(layer.eval().forward(floats(1, 2)), 1, 2);
    }

    @Test
    void anLstmHasItsGatesInPyTorchsOrder() {
        LSTM layer = new LSTM(1, 1);
        // The input gate, the forget gate, the candidate and the output gate.
        Tensor weight = floats(1, 2, 3, 4).reshape(4, 1);
        layer.loadStateDict(Map.of(
                "weight_ih_l0", weight, "weight_hh_l0", zeros(4, 1), "bias_ih_l0", zeros(4), "bias_hh_l0", zeros(4)));
        LSTM.Result result = layer.forward(ones(2, 1, 1), null, null);
        double first = sigmoid(1) * Math.tanh(3);
        double second = sigmoid(2) * first + first;
        assertValues(result.output(), sigmoid(4) * Math.tanh(first), sigmoid(4) * Math.tanh(second));
        assertValues(result.hidden(), sigmoid(4) * Math.tanh(second));
        assertValues(result.cell(), second);
    }

    @Test
    void attentionWeighsValuesByTheSoftmaxOfScaledScores() {
        // With a size of 4 the scale is a half, so the scores are 0 and 2.
        Tensor keys = floats(0, 0, 0, 0, 1, 1, 1, 1).reshape(2, 4);
        assertValues(scaledDotProductAttention(ones(1, 4), keys, floats(0, 10).reshape(2, 1)), 10 * sigmoid(2));
    }

    @Test
    void causalAttentionWithEqualScoresGivesTheMeanSoFar() {
        MultiheadAttention layer = new MultiheadAttention(2, 2).causal();
        layer.inProjWeight = zeros(6, 2);
        layer.inProjWeight.set("4:", eye(2));
        layer.outProj.weight = eye(2);
        assertValues(layer.forward(floats(1, 10, 3, 30, 8, 80).reshape(3, 2)), 1, 10, 2, 20, 4, 40);
    }

    @Test
    void aSequenceAppliesItsLayersInOrder() {
        Linear sum = new Linear(4, 1, false);
        sum.weight = ones(1, 4).neg();
        assertValues(
                new Sequential(new Flatten(), new ReLU(), sum)
                        .forward(floats(1, -2, 3, -4).reshape(1, 2, 2)),
                -4);
    }

    @Test
    void clippingScalesAllGradientsByTheirJointNorm() {
        Tensor a = zeros(1).requiresGrad_();
        Tensor b = zeros(1).requiresGrad_();
        a.mul(3).add(b.mul(4)).sum().backward();
        assertValues(clipGradNorm_(List.of(a, b), 1), 5);
        assertValues(a.grad(), .6);
        assertValues(b.grad(), .8);
    }

    private static Tensor floats(float... values) {
        return tensor(values);
    }

    private static double sigmoid(double x) {
        return 1 / (1 + Math.exp(-x));
    }

    private static void assertValues(Tensor actual, double... expected) {
        assertThat(actual.toDoubleArray()).containsExactly(expected, within(1e-5));
    }
}
