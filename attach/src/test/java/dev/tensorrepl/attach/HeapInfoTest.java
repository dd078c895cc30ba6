package dev.tensorrepl.attach;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class HeapInfoTest {
    @Test
    void generationsAddUpAndMetaspaceIsLeftOut() {
        assertThat(HeapInfo.parse("""
                 PSYoungGen      total 9216K, used 1000K [0x00000000ff600000, 0x0000000100000000, 0x0000000100000000)
                  eden space 8192K, 12% used [0x00000000ff600000,0x00000000ff6fa000,0x00000000ffe00000)
                 ParOldGen       total 10240K, used 24K [0x00000000fec00000, 0x00000000ff600000, 0x00000000ff600000)
                 Metaspace       used 2500K, capacity 4486K, committed 4864K, reserved 1056768K
                """)).isEqualTo(new HeapInfo(OptionalLong.of(1 << 20), 0xfec00000L, 1L << 32, false));
    }

    @Test
    void otherAddressesThanTheHeapsAreLeftOut() {
        assertThat(HeapInfo.parse("""
                Shenandoah Heap
                 64M max, 64M soft max, 64M committed, 3M used
                Reserved region:
                 - [0x00000000fc000000, 0x0000000100000000)
                Collection set:
                 - map (vanilla): 0x0000000000013f00
                """)).isEqualTo(new HeapInfo(OptionalLong.of(3 << 20), 0xfc000000L, 1L << 32, true));
    }

    @Test
    void aJvmThatDoesNotTellGivesNoFigure() {
        assertThat(HeapInfo.parse("").used()).isEmpty();
    }
}
