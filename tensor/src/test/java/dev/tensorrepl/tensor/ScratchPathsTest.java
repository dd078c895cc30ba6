package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.Tensors.manualSeed;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.randint;
import static dev.tensorrepl.tensor.Tensors.randn;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Ops that go another way for large or broadcast inputs, to save memory, give what the plain way does. */
class ScratchPathsTest {
    @Test
    void topkOfLongRowsIsTheStartOfAStableSort() {
        manualSeed(1);
        Tensor ties = randint(0, 3000, 2, 70_001).to(DType.FLOAT32);
        ties.set("1, 66000", Double.NaN);
        for (Tensor x : List.of(
                ties, ties.t().reshape(-1), ties.get(":, :70000").reshape(1400, 100), randint(-99, 99, 1, 50_000))) {
            for (long k : new long[] {1, 7, 100}) {
                for (boolean largest : new boolean[] {true, false}) {
                    assertThat(x.topk(k, -1, largest).indices().toLongArray())
                            .isEqualTo(x.argsort(-1, largest).narrow(-1, 0, k).toLongArray());
                }
            }
        }
    }

    @Test
    void theMedianOfLongRowsIsTheMiddleOfASort() {
        manualSeed(2);
        Tensor wide = randint(-(1L << 62), 1L << 62, 2, 70_000);
        Tensor floats = randn(2, 70_001).mul(1e30).clampMin(-1e29).div(randint(0, 50, 70_001));
        for (Tensor x : List.of(
                wide,
                wide.to(DType.INT8),
                wide.gt(0),
                floats,
                floats.neg().to(DType.FLOAT64),
                randn(2, 70_000).to(DType.FLOAT16),
                randn(2, 70_000).relu())) {
            assertThat(x.median(1).equal(x.sort(1).select(1, (x.size(1) - 1) / 2)))
                    .as("%s", x.dtype())
                    .isTrue();
        }
        floats.set("0, 9", Double.NaN);
        assertThat(floats.median(1).isNaN().toLongArray()).containsExactly(1, 0);
    }

    @Test
    void searchingInPiecesFindsEveryValue() {
        Tensor x = randint(0, 9, 300, 301).t();
        Tensor few = tensor(new long[] {2, 7});
        assertThat(x.isIn(few).equal(x.eq(2).logicalOr(x.eq(7)))).isTrue();
        assertThat(few.searchSorted(x).equal(x.gt(2).to(DType.INT64).add(x.gt(7))))
                .isTrue();
    }

    @Test
    void aBroadcastFactorGetsTheSumOfItsProducts() {
        manualSeed(3);
        long[][][] pairs = {{{20, 20}, {9, 20, 1}}, {{8, 3, 1, 10}, {3, 10, 10}}, {{4, 1, 12, 12}, {5, 1, 6, 12, 2}}};
        for (long[][] shapes : pairs) {
            Tensor a = randn(DType.FLOAT64, shapes[0]).requiresGrad_();
            Tensor b = randn(DType.FLOAT64, shapes[1]).requiresGrad_();
            a.matmul(b).sin().sum().backward();
            List<Tensor> gradients = List.of(a.grad(), b.grad());
            a.zeroGrad();
            b.zeroGrad();
            a.unsqueeze(-1).mul(b.unsqueeze(-3)).sum(-2).sin().sum().backward();
            assertThat(a.grad().allClose(gradients.getFirst()) && b.grad().allClose(gradients.getLast()))
                    .isTrue();
        }
    }

    @Test
    void oneValueForAMaskFillsWholeRowsAndPassesGradients() {
        Tensor w = ones(3, 2).requiresGrad_();
        Tensor value = tensor(5f).requiresGrad_();
        Tensor x = w.mul(2);
        x.set(tensor(new boolean[] {true, false, true}), value);
        x.sum().backward();
        assertThat(x.toDoubleArray()).containsExactly(5, 5, 2, 2, 5, 5);
        assertThat(w.grad().toDoubleArray()).containsExactly(0, 0, 2, 2, 0, 0);
        assertThat(value.grad().item()).isEqualTo(4);
    }
}
