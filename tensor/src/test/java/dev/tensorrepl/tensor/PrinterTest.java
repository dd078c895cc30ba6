package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.DType.BOOL;
import static dev.tensorrepl.tensor.DType.UINT8;
import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.empty;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.Tensors.zeros;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

class PrinterTest {
    @Test
    void columnsLineUp() {
        assertThat(tensor(new double[][] {{1, -2.5}, {30.125, Double.NaN}})).hasToString("""
                tensor([[ 1.   , -2.5  ],
                        [30.125,    nan]], shape=[2, 2], dtype=FLOAT64)""");
    }

    @Test
    void widelySpreadValuesGetExponents() {
        assertThat(tensor(new float[] {1e-5f, 1.5f, -2000}))
                .hasToString("tensor([ 1.0e-05,  1.5e+00, -2.0e+03], shape=[3], dtype=FLOAT32)");
    }

    @Test
    void largeTensorsShowTheirEdges() {
        assertThat(arange(2000).reshape(40, 50)).hasToString("""
                tensor([[   0,    1,    2, ...,   47,   48,   49],
                        [  50,   51,   52, ...,   97,   98,   99],
                        [ 100,  101,  102, ...,  147,  148,  149],
                        ...,
                        [1850, 1851, 1852, ..., 1897, 1898, 1899],
                        [1900, 1901, 1902, ..., 1947, 1948, 1949],
                        [1950, 1951, 1952, ..., 1997, 1998, 1999]],
                       shape=[40, 50], dtype=INT64)""");
    }

    @Test
    void scalarsBooleansAndEmptyTensors() {
        assertThat(tensor(0.1f)).hasToString("tensor(0.1, shape=[], dtype=FLOAT32)");
        assertThat(arange(2).to(BOOL)).hasToString("tensor([false,  true], shape=[2], dtype=BOOL)");
        assertThat(empty(0, 3)).hasToString("tensor([], shape=[0, 3], dtype=FLOAT32)");
    }

    @Test
    void manyShortDimensionsAreCutToo() {
        long[] shape = new long[24];
        Arrays.fill(shape, 2);
        assertThat(zeros(UINT8, shape).toString().chars().filter(c -> c == '0').count())
                .isLessThan(1300);
    }
}
