package dev.tensorrepl.attach;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class HistogramTest {
    @Test
    void unusedRoomIsNoObject() {
        Histogram histogram = Histogram.parse("""
                 num     #instances         #bytes  class name (module)
                -------------------------------------------------------
                   1:        300000       33600000  [J (java.base@25.0.3)
                   2:            39        9739360  [Ljdk.internal.vm.FillerElement; (java.base@25.0.3)
                   3:        300000        7200000  Shop$Cart
                   4:            12            192  jdk.internal.vm.FillerObject (java.base@25.0.3)
                Total        600051       50539552
                """);
        assertThat(histogram.objects()).isEqualTo(600_000);
        assertThat(histogram.bytes()).isEqualTo(40_800_000);
        assertThat(histogram.findings())
                .flatExtracting(finding -> finding.paths())
                .containsExactly("long[]", "Shop$Cart");
    }
}
