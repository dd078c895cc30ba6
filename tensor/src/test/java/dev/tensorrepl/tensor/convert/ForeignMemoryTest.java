package dev.tensorrepl.tensor.convert;

import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.Tensors.zeros;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

class ForeignMemoryTest {
    @Test
    void whatRemainsInABufferIsCopiedInEitherByteOrder() {
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            ByteBuffer bytes = ByteBuffer.allocateDirect(1 + 8 * 20_000)
                    .position(1)
                    .slice()
                    .order(order);
            for (int i = 0; i < 20_000; i++) {
                bytes.putLong(8 * i, i);
            }
            assertThat(tensor(bytes.asLongBuffer().position(5)).equal(arange(5, 20_000)))
                    .isTrue();
            assertThat(tensor(bytes.putShort(0, (short) -2).asShortBuffer().limit(1))
                            .toLongArray())
                    .containsExactly(-2);
            assertThat(tensor(bytes.putInt(0, 3).asIntBuffer().limit(1).asReadOnlyBuffer())
                            .toLongArray())
                    .containsExactly(3);
            assertThat(tensor(bytes.putFloat(0, 1.5f).asFloatBuffer().limit(1)).toFloatArray())
                    .containsExactly(1.5f);
            assertThat(tensor(bytes.putDouble(0, 0.1).asDoubleBuffer().limit(1)).toDoubleArray())
                    .containsExactly(0.1);
        }
        FloatBuffer floats = FloatBuffer.wrap(new float[] {1, 2, 3}).position(1);
        assertThat(tensor(floats).toFloatArray()).containsExactly(2, 3);
        assertThat(floats.position()).isEqualTo(1);
        assertThat(tensor(ByteBuffer.allocate(0)).dtype()).isEqualTo(DType.INT8);
        assertThatThrownBy(() -> tensor(CharBuffer.wrap("a"))).hasMessageContaining("CharBuffer");
    }

    @Test
    void aSegmentIsCopiedIntoAShapeThatItFillsExactly() {
        float[] values = {1, 2, 3, 4, 5, 6};
        Tensor matrix = tensor(MemorySegment.ofArray(values), DType.FLOAT32, 2, 3);
        values[0] = 9;

        assertThat(matrix.sum(0).toFloatArray()).containsExactly(5, 7, 9);
        assertThat(tensor(MemorySegment.ofArray(new byte[] {0, 7}), DType.BOOL).toLongArray())
                .containsExactly(0, 1);
        assertThatThrownBy(() -> tensor(MemorySegment.ofArray(values), DType.FLOAT32, 5))
                .hasMessageContaining("FLOAT32[5] takes 20 bytes, but the segment has 24");
    }

    @Test
    void aTensorsSegmentSharesItsMemoryAndOutlastsIt() {
        Tensor x = zeros(4, 2);
        MemorySegment row = x.get(1).segment();
        row.set(JAVA_FLOAT, 4, 3);
        assertThat(x.get(1, 1).item()).isEqualTo(3);
        assertThatThrownBy(() -> x.t().segment()).hasMessageContaining("contiguous()");

        x.close();
        zeros(4, 2).fill_(8);
        assertThat(row.toArray(JAVA_FLOAT)).containsExactly(0, 3);
    }
}
