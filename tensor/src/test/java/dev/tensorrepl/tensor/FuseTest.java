package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.Tensors.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FuseTest {
    private static final List<BinaryOperator<Tensor>> STEPS = List.of(
            Tensor::add,
            Tensor::mul,
            Tensor::maximum,
            (a, b) -> a.sub(b.mul(0.5)),
            (a, b) -> a.div(b.square().add(1)),
            (a, _) -> a.tanh(),
            (a, _) -> a.gelu().sin(),
            (a, _) -> a.clamp(-1, 1).exp(),
            (a, b) -> where(a.gt(b).logicalOr(b.lt(-1)), a, b.neg()),
            (a, b) -> a.mul(b.gt(0).add(a.gt(0))),
            (a, b) -> a.maskedFill(b.lt(0), 2).to(DType.FLOAT64),
            (a, b) -> a.add(noGrad(() -> b.mul(2))));

    @Test
    void randomFunctionsGiveTheValuesAndGradientsOfTheirOps() {
        for (int seed = 0; seed < 60; seed++) {
            manualSeed(seed);
            Tensor captured = randn(DType.FLOAT64, 4).requiresGrad_();
            long program = seed;
            BinaryOperator<Tensor> function = (a, b) -> {
                Random random = new Random(program);
                List<Tensor> values = new ArrayList<>(List.of(a, b, captured, a.add(b)));
                for (int i = 0; i < 6; i++) {
                    values.add(STEPS.get(random.nextInt(STEPS.size()))
                            .apply(values.getLast(), values.get(random.nextInt(values.size()))));
                }
                return values.getLast();
            };
            List<Tensor> leaves = List.of(
                    randn(DType.FLOAT64, 4, 3).requiresGrad_(),
                    randn(DType.FLOAT64, 2, 1, 1).requiresGrad_(),
                    captured);
            List<Tensor> eager = results(function, leaves);
            List<Tensor> fused = results(fuse(function), leaves);
            for (int k = 0; k < eager.size(); k++) {
                assertThat(fused.get(k).shape()).isEqualTo(eager.get(k).shape());
                assertThat(fused.get(k).allClose(eager.get(k), 1e-12, 1e-12))
                        .as("seed %d, result %d", seed, k)
                        .isTrue();
            }
        }
    }

    private static List<Tensor> results(BinaryOperator<Tensor> function, List<Tensor> leaves) {
        leaves.forEach(Tensor::zeroGrad);
        Tensor result = function.apply(leaves.get(0).t(), leaves.get(1));
        result.sum().backward();
        return Stream.concat(
                        Stream.of(result),
                        leaves.stream().map(leaf -> leaf.grad() == null ? zerosLike(leaf) : leaf.grad()))
                .toList();
    }

    @Test
    void oneCallAllocatesOnlyItsResultAndSavesOnlyItsInput() {
        Tensor x = rand(1000).requiresGrad_();
        UnaryOperator<Tensor> f = fuse(v -> v.mul(v).add(1).tanh());
        long before = DeviceMemory.memoryStats().get("allocation.all.allocated");
        long used = DeviceMemory.memoryUsed();
        Tensor y = f.apply(x);
        assertThat(DeviceMemory.memoryStats()).containsEntry("allocation.all.allocated", before + 1);
        assertThat(DeviceMemory.memoryUsed() - used).isEqualTo(y.nbytes());
    }

    @Test
    void eachCallSeesWhatTheFunctionCapturesNowAndKeepsItsDtypes() {
        double[] scale = {2};
        UnaryOperator<Tensor> f = fuse(x -> x.mul(scale[0]));
        assertThat(f.apply(ones(DType.FLOAT16, 1)))
                .hasToString(full(2, DType.FLOAT16, 1).toString());
        scale[0] = 3;
        assertThat(f.apply(arange(2))).hasToString(tensor(new float[] {0, 3}).toString());
        assertThat(fuse(x -> f.apply(x.neg()).gt(-1)).apply(tensor(new float[] {0, 1})))
                .hasToString(tensor(new boolean[] {true, false}).toString());
        assertThat(fuse(x -> x.floorDiv(2).shiftLeft(60)).apply(arange(4)).toLongArray())
                .containsExactly(0, 0, 1L << 60, 1L << 60);
        assertThat(fuse((id, x) -> where(id.eq(16_777_217), x, 0))
                        .apply(arange(16_777_216, 16_777_218), ones(2))
                        .toLongArray())
                .containsExactly(0, 1);
        assertThat(fuse((x, n) -> where(x.logicalAnd(n), n, 0))
                        .apply(full(0.5, 1), tensor(new int[] {7}))
                        .item())
                .isEqualTo(7);
        assertThat(fuse((a, b, c) -> c).apply(ones(1), ones(1), arange(2)).toLongArray())
                .containsExactly(0, 1);
        assertThat(fuseAll(all -> all.stream().reduce(Tensor::add).orElseThrow())
                        .apply(arange(12).unbind(0))
                        .item())
                .isEqualTo(66);
    }

    @Test
    void aGradientIsAsExactAsItsOpsAndReachesOnlyWhatTheirsWould() {
        Tensor a = full(1e8 + 1, DType.FLOAT64, 1).requiresGrad_();
        Tensor compared = zeros(1).requiresGrad_();
        fuse((x, y) -> x.sub(1e8).square().to(DType.FLOAT32).mul(y.lt(1)))
                .apply(a, compared)
                .sum()
                .backward();
        assertThat(a.grad().item()).isEqualTo(2);
        assertThat(compared.grad()).isNull();
        assertThat(fuse(x -> x.gt(0).to(DType.FLOAT32)).apply(a).requiresGrad()).isFalse();
    }

    @Test
    void aNumberIsRoundedAsItsOpWouldRoundIt() {
        assertThat(fuse((x, id) -> x.le(0.1).logicalAnd(id.eq(0)))
                        .apply(full(0.1, 1), arange(1))
                        .item())
                .isEqualTo(1);
        assertThat(fuse(x -> x.eq(0.1)).apply(full(0.1, DType.FLOAT16, 1)).item())
                .isEqualTo(1);
    }

    @Test
    void largeIntegersBesideFloatsAreExactOrRefused() {
        Tensor large = tensor(new long[] {(1L << 60) + 1});
        BinaryOperator<Tensor> choose = fuse((x, id) -> where(x.gt(0), id, 0));
        assertThat(choose.apply(ones(1), tensor(new long[] {(1L << 53) - 1})).toLongArray())
                .containsExactly((1L << 53) - 1);
        assertThatThrownBy(() -> choose.apply(ones(1), large)).hasMessageContaining("2^53");
        assertThatThrownBy(() -> fuse((x, id) -> x.mul(id.eq(1L << 60))).apply(ones(1), large))
                .hasMessageContaining("2^53");
        assertThat(fuse((x, id) -> x.mul(id.gt(5))).apply(ones(1), large).item())
                .isEqualTo(1);
        assertThat(fuse(x -> x.gt(0.5).to(DType.INT64)).apply(ones(1)))
                .hasToString(ones(DType.INT64, 1).toString());
    }

    @Test
    void onlyOpsCountTowardsTheLimitAndALoopThatIsTooLongSaysSo() {
        Tensor one = ones(1);
        assertThat(repeated(256, x -> x.add(one)).apply(zeros(1)).item()).isEqualTo(256);
        assertThatThrownBy(() -> repeated(257, Tensor::neg).apply(one)).hasMessageContaining("more than 256 ops");
        assertThatThrownBy(() -> repeated(200, Tensor::gelu).apply(one)).hasMessageContaining("too long for one loop");
    }

    private static UnaryOperator<Tensor> repeated(int times, UnaryOperator<Tensor> step) {
        return fuse(x -> Stream.iterate(x, step).skip(times).findFirst().orElseThrow());
    }

    @Test
    void whatCannotBeFusedIsNamed() {
        Tensor[] escaped = new Tensor[1];
        Map.<String, UnaryOperator<Tensor>>of(
                        "fuse: sum cannot be fused",
                        x -> x.sub(x.sum()),
                        "fuse: matmul cannot be fused",
                        x -> x.matmul(x),
                        "fuse: add_ cannot be fused",
                        x -> x.add_(1),
                        "fuse: mul_ cannot be fused",
                        x -> ones(2, 2).mul_(x),
                        "fuse: get cannot be fused",
                        x -> x.mul(x.get(0, 0)),
                        "fuse: to computes in INT64 and another op in FLOAT32",
                        x -> x.to(DType.INT64).mul(0.5),
                        "fuse: mul computes in INT64 and another op in FLOAT32",
                        x -> x.logicalNot().mul(arange(2)),
                        "fuse: nextAfter computes in FLOAT32 and another op in FLOAT64",
                        x -> x.nextAfter(x.add(1)).to(DType.FLOAT64),
                        "fuse: the function changes a tensor in place",
                        x -> {
                            Tensor step = ones(1);
                            return x.add(step).add(step.mul_(2));
                        },
                        "add: cannot broadcast [2, 2] with [3]",
                        x -> x.add(ones(3)))
                .forEach((message, function) -> assertThatThrownBy(
                                () -> fuse(function).apply(ones(2, 2)))
                        .hasMessageStartingWith(message));
        var _ = fuse(x -> escaped[0] = x.neg()).apply(ones(1));
        assertThatThrownBy(escaped[0]::exp).hasMessageContaining("from inside");
    }
}
