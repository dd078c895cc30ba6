package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.DType.FLOAT64;
import static dev.tensorrepl.tensor.Tensors.manualSeed;
import static dev.tensorrepl.tensor.Tensors.randn;
import static dev.tensorrepl.tensor.Tensors.randnLike;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class LayerGradientsTest {
    private static final double STEP = 1e-6;

    static Stream<Arguments> layers() {
        return Stream.of(
                layer("Linear", () -> new Linear(3, 2), 2, 2, 3),
                layer("Conv1d", () -> new Conv1d(4, 2, 2, 2, 1, 2, 2, true), 2, 4, 5),
                layer("Conv2d", () -> new Conv2d(2, 2, 2, 2, 1), 2, 2, 3, 4),
                layer("Conv2d whose taps share rows", () -> new Conv2d(8, 1, 3, 1, 1), 1, 8, 3, 2),
                layer("MaxPool2d", () -> new MaxPool2d(3, 2, 1), 1, 2, 4, 4),
                layer("LayerNorm", () -> new LayerNorm(4), 3, 4),
                layer("RMSNorm", () -> new RMSNorm(4), 3, 4),
                layer("BatchNorm2d", () -> new BatchNorm2d(2), 2, 2, 2, 2),
                layer("BatchNorm2d after eval", () -> new BatchNorm2d(2).eval(), 2, 2, 2, 2),
                layer("LSTM", () -> new LSTM(2, 2, 2), 3, 2, 2),
                layer("MultiheadAttention", () -> new MultiheadAttention(4, 2), 3, 2, 4),
                layer(
                        "causal attention",
                        () -> new MultiheadAttention(4, 2).batchFirst().causal(),
                        2,
                        3,
                        4),
                layer("Sequential", () -> new Sequential(new Flatten(), new Linear(4, 3), new GELU()), 2, 2, 2));
    }

    @ParameterizedTest
    @MethodSource("layers")
    void gradientsOfTheInputAndOfEachParameterMatchFiniteDifferences(Supplier<Layer> maker, long[] shape) {
        manualSeed(7);
        Layer layer = maker.get().to(FLOAT64);
        // Weights of 1 and biases of 0 would hide a gradient that leaves them out.
        layer.parameters()
                .forEach(parameter ->
                        parameter.detach().copy_(randnLike(parameter).mul(.5)));
        Tensor x = randn(FLOAT64, shape).requiresGrad_();
        Tensor weights = randnLike(layer.forward(x));
        Supplier<Tensor> loss = () -> layer.forward(x).mul(weights).sum();
        loss.get().backward();
        List<Tensor> leaves = new ArrayList<>(layer.parameters());
        leaves.add(x);
        for (Tensor leaf : leaves) {
            assertThat(leaf.grad().toDoubleArray()).containsExactly(finiteDifferences(loss, leaf), within(1e-6));
        }
    }

    private static double[] finiteDifferences(Supplier<Tensor> loss, Tensor leaf) {
        Tensor elements = leaf.detach().view(-1);
        double[] values = elements.toDoubleArray();
        double[] slopes = new double[values.length];
        for (int i = 0; i < values.length; i++) {
            elements.get(i).fill_(values[i] + STEP);
            double above = loss.get().item();
            elements.get(i).fill_(values[i] - STEP);
            slopes[i] = (above - loss.get().item()) / (2 * STEP);
            elements.get(i).fill_(values[i]);
        }
        return slopes;
    }

    private static Arguments layer(String name, Supplier<Layer> maker, long... shape) {
        return argumentSet(name, maker, shape);
    }
}
