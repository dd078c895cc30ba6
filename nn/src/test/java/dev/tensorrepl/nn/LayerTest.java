package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.DType.BFLOAT16;
import static dev.tensorrepl.tensor.DType.FLOAT32;
import static dev.tensorrepl.tensor.DType.FLOAT64;
import static dev.tensorrepl.tensor.TensorFiles.loadAll;
import static dev.tensorrepl.tensor.Tensors.meta;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.Tensors.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tensorrepl.tensor.Adam;
import dev.tensorrepl.tensor.SGD;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

@SuppressWarnings("UnusedVariable") // Layers find their fields by reflection.
class LayerTest {
    private record Pair(Linear first, Linear second) {}

    private static final class Nested extends Layer {
        List<Map<String, Linear>> maps = List.of(Map.of("a", new Linear(1, 1)));
        Pair pair = new Pair(new Linear(1, 1), new Linear(1, 1));
        Deque<Linear> deque = new ArrayDeque<>(List.of(new Linear(1, 1)));
    }

    private static final class Holder extends Layer {
        final Object held;

        Holder(Object held) {
            this.held = held;
        }
    }

    private static final class Box {
        Object inside;

        Box(Object inside) {
            this.inside = inside;
        }
    }

    @Test
    void layersAreFoundInContainersOfAnyDepth() {
        Nested net = new Nested();
        assertThat(net.parameters()).hasSize(8);
        assertThat(net.stateDict().keySet())
                .filteredOn(key -> key.endsWith("weight"))
                .containsExactly("maps.0.a.weight", "pair.first.weight", "pair.second.weight", "deque.0.weight");
        assertThat(net.eval().stateDict()).hasSize(8);
        assertThat(net.pair.second().isTraining()).isFalse();
        assertThat(new Holder(Optional.of(new Object[] {List.of(List.of(ones(1)))})).stateDict())
                .containsOnlyKeys("held.0.0.0");
    }

    @Test
    void anAnonymousLayerHasTheLayersThatItCaptures() {
        Linear inner = new Linear(2, 2);
        Tensor scale = ones(2);
        Layer residual = new Layer() {
            @Override
            public Tensor forward(Tensor x) {
                return x.add(inner.forward(x).mul(scale));
            }
        };
        assertThat(residual.stateDict()).containsOnlyKeys("inner.weight", "inner.bias");
    }

    @Test
    void theOrderOfAnImmutableMapIsTheSameInEveryRun() {
        Layer net =
                new Holder(Map.of("d", ones(1), "a", ones(1), "c", ones(1), "b", ones(1), "f", ones(1), "e", ones(1)));
        assertThat(List.copyOf(net.stateDict().keySet())).isSorted();
    }

    @Test
    void aContainerThatCannotBeFollowedIsAnError() {
        Linear part = new Linear(1, 1);
        UnaryOperator<Tensor> bound = part::forward;
        for (Object container : List.of(
                Set.of(part),
                new Box(List.of(part)),
                new Box(part.weight),
                new AtomicReference<>(part),
                Map.of(part, 1),
                bound)) {
            assertThatThrownBy(new Holder(container)::parameters, "%s", container)
                    .hasMessageStartingWith("Holder.held has layers or parameters that would be neither");
            assertThat(new Sequential(part, new Holder(container)).parameters()).hasSize(2);
        }
        assertThat(new Holder(new Box(ones(1))).stateDict()).isEmpty();
    }

    @Test
    void twoTensorsWithOneKeyAreRefused() {
        Layer net = new Holder(Map.of("a.b", ones(1), "a", Map.of("b", ones(1))));
        assertThatThrownBy(net::stateDict).hasMessageContaining("two tensors with the key held.a.b");
    }

    @Test
    @SuppressWarnings("JdkObsolete")
    void toConvertsEveryContainerAndKeepsItsClass() {
        record State(Tensor value, int n) {}
        Tensor outside = ones(1);
        var net = new Layer() {
            final LinkedList<Tensor> linked = new LinkedList<>(List.of(outside));
            final ArrayDeque<State> states = new ArrayDeque<>(List.of(new State(ones(1), 7)));
            final TreeMap<String, Tensor> sorted = new TreeMap<>(Comparator.reverseOrder());
            final Tensor[] array = {ones(1).requiresGrad_()};
        };
        net.sorted.putAll(Map.of("a", ones(1), "b", ones(1)));
        net.array[0].mul(3).sum().backward();

        assertThat(net.to(BFLOAT16).stateDict().values()).hasSize(5).allMatch(tensor -> tensor.dtype() == BFLOAT16);
        assertThat(net.states.element().n()).isEqualTo(7);
        assertThat(net.sorted.firstKey()).isEqualTo("b");
        assertThat(net.array[0].grad().item()).isEqualTo(3);
        assertThat(outside.dtype()).isEqualTo(FLOAT32);
    }

    @Test
    void toChangesNothingIfAContainerCannotBeCopied() {
        var net = new Layer() {
            final Tensor[] first = {ones(1)};
            final ArrayBlockingQueue<Tensor> queue = new ArrayBlockingQueue<>(1, false, List.of(ones(1)));
        };
        assertThatThrownBy(() -> net.to(BFLOAT16))
                .hasMessageContaining("cannot copy the ArrayBlockingQueue in Layer.queue");
        assertThat(net.stateDict().values()).allMatch(tensor -> tensor.dtype() == FLOAT32);
    }

    @Test
    void aBufferThatHasGotAGraphStaysInTheState() {
        var net = new Layer() {
            final Linear linear = new Linear(2, 2);
            Tensor mean = zeros(2);

            @Override
            public Tensor forward(Tensor x) {
                Tensor h = linear.forward(x);
                mean = mean.mul(.9).add(h.mean(0).mul(.1));
                return h;
            }
        };
        var _ = net.forward(ones(3, 2));
        assertThat(net.stateDict().get("mean").equal(net.mean)).isTrue();
        assertThat(net.parameters()).hasSize(2);
    }

    @Test
    void aFrozenParameterIsStillAParameter() {
        Linear net = new Linear(1, 1);
        net.bias.requiresGrad_(false);
        SGD sgd = new SGD(net.to(FLOAT64).parameters(), 1);
        double bias = net.bias.item();
        for (int thawed = 0; thawed < 2; thawed++) {
            net.forward(ones(FLOAT64, 1)).sum().backward();
            sgd.step();
            assertThat(net.bias.item()).isEqualTo(bias - thawed);
            net.parameters().forEach(Tensor::requiresGrad_);
        }
    }

    @Test
    void anOptimizerRefusesToGoOnWhenSomeOfItsParametersWereReplaced() {
        Sequential net = new Sequential(new Linear(1, 1), new Linear(1, 1));
        SGD sgd = new SGD(net.parameters(), 1);
        net.get(1).to(FLOAT64);
        assertThatThrownBy(sgd::step).hasMessageContaining("make the optimizer after it");
    }

    @Test
    void aLayerOnMetaTakesTheTensorsThatItLoads() {
        Sequential trained = new Sequential(new Linear(2, 2), new BatchNorm2d(2));
        Sequential net = new Sequential(new Linear(2, 2), new BatchNorm2d(2));
        net.to(meta()).loadStateDict(trained.stateDict());
        assertThat(net.parameters()).hasSize(4).allMatch(Tensor::requiresGrad);
        trained.stateDict()
                .forEach((key, tensor) ->
                        assertThat(net.stateDict().get(key).pointer()).isEqualTo(tensor.pointer()));

        Tensor shared = ones(1, 1);
        Linear untied = new Linear(1, 1);
        untied.to(meta()).loadStateDict(Map.of("weight", shared, "bias", shared.get(0)));
        assertThat(untied.bias.pointer()).isNotEqualTo(untied.weight.pointer());
    }

    @Test
    void anOptimizersStateInFormat1StillLoadsAndKeepsTheOptimizersOwnSettings() {
        var net = new Layer() {
            final Tensor a = tensor(new double[] {0.5173442451393222, -1.5067208233036276})
                    .requiresGrad_();
            final Tensor frozen = ones(FLOAT64, 2).requiresGrad_().requiresGrad_(false);
            final Tensor b =
                    tensor(new double[] {2.527831608371157, -5.510354819841828}).requiresGrad_();
        };
        Adam adam = new Adam(net.parameters(), 9).betas(.5, .75);
        adam.loadStateDict(loadAll("src/test/resources/adam-format-1.safetensors"));
        net.a.mul(net.b).square().sum().backward();
        adam.step();
        assertThat(net.a.toDoubleArray())
                .containsExactly(new double[] {0.31430623115123035, -1.274541691578078}, within(1e-14));
        assertThat(net.b.toDoubleArray())
                .containsExactly(new double[] {2.3511210244810457, -5.288141138910925}, within(1e-14));
    }

    @Test
    void anotherOptimizersStateIsRefused() {
        List<Tensor> parameters = new Linear(1, 1).parameters();
        SGD sgd = new SGD(parameters, .5);
        assertThatThrownBy(() -> sgd.loadStateDict(new Adam(parameters, 1).stateDict()))
                .hasMessageContaining("missing: ", "param_groups.0.momentum");
        assertThatThrownBy(() -> sgd.loadStateDict(new SGD(parameters.subList(0, 1), 1).stateDict()))
                .hasMessageContaining("for 1 parameter, but SGD has 2");
        assertThat(sgd.learningRate()).isEqualTo(.5);
    }

    @Test
    void aWeightThatWasScaledAfterItWasMarkedIsRefused() {
        Layer net = new Holder(ones(3).requiresGrad_().mul(.02));
        assertThatThrownBy(net::parameters).hasMessageStartingWith("Holder.held would never be trained");
    }

    @Test
    void anOptimizerThatHasSteppedRefusesToGoOnAfterTo() {
        Linear net = new Linear(1, 1);
        SGD sgd = new SGD(net.parameters(), 1);
        net.forward(ones(1)).sum().backward();
        sgd.step();
        net.to(FLOAT64);
        assertThat(net.bias.grad().item()).isEqualTo(1);
        assertThatThrownBy(sgd::step).hasMessageContaining("make the optimizer after it");
    }

    @Test
    void toRefusesToCutAViewOrALambdaOffFromItsParameter() {
        Linear part = new Linear(2, 2);
        Tensor weight = part.weight;
        UnaryOperator<Tensor> captured = x -> x.matmul(weight);
        for (Object tie : List.of(weight.t(), captured, new Box(weight))) {
            assertThatThrownBy(() -> new Sequential(part, new Holder(tie)).to(FLOAT64))
                    .hasMessageStartingWith("to: Holder.held would no longer be tied");
            assertThat(part.weight).isSameAs(weight);
        }
        UnaryOperator<Tensor> bound = part::forward;
        new Sequential(part, new Holder(bound), new Holder(weight)).to(FLOAT64);
        assertThat(part.weight.dtype()).isEqualTo(FLOAT64);
    }

    @Test
    void evalRefusesALayerThatItCannotReach() {
        assertThatThrownBy(new Holder(new Box(new Dropout(.5)))::eval).hasMessageStartingWith("Holder.held has layers");
    }

    @Test
    void layersInsideTheJdksComposedFunctionsAndHoldersAreNotLeftOutInSilence() {
        Linear part = new Linear(1, 1);
        UnaryOperator<Tensor> bound = part::forward;
        for (Object container : List.of(
                bound.andThen(Tensor::relu),
                CompletableFuture.completedFuture(part),
                new AtomicReferenceArray<>(new Linear[] {part}))) {
            assertThatThrownBy(new Holder(container)::parameters, "%s", container)
                    .hasMessageStartingWith("Holder.held has layers");
        }
    }

    @Test
    void closingTheResultOfAnEmptySequentialLeavesItsInputOpen() {
        Tensor x = ones(2);
        new Sequential().forward(x).close();
        assertThat(x.sum().item()).isEqualTo(2);
    }
}
