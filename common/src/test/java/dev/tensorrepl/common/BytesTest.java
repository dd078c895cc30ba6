package dev.tensorrepl.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BytesTest {
    @ParameterizedTest
    @CsvSource({"4096, 4096", "2GiB, 2147483648", "1.5 g, 1610612736", "200MB, 200000000", "1_000B, 1000", "3ki, 3072"})
    void sizesAreRead(String text, long bytes) {
        assertThat(Bytes.parse(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-1", "lots", "2GiBs", "99999999999TiB"})
    void whatIsNoSizeIsRefusedByName(String text) {
        assertThatThrownBy(() -> Bytes.parse(text)).hasMessageStartingWith("'" + text + "' is ");
    }

    @ParameterizedTest
    @CsvSource({
        "64, 64 B, 0.0625 KB",
        "1024, 1.0 KiB, 1 KB",
        "1048575, 1.0 MiB, 1024 KB",
        "400000000, 381.5 MiB, 381.5 MB",
        "1200000000, 1.12 GiB, 1144 MB",
        "20000000000, 18.63 GiB, 19073 MB"
    })
    void sizesAreWritten(long bytes, String ours, String arrayFires) {
        assertThat(Bytes.format(bytes)).isEqualTo(ours);
        assertThat(Bytes.formatLikeArrayFire(bytes)).isEqualTo(arrayFires);
    }
}
