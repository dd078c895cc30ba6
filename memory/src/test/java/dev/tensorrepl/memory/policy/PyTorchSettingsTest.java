package dev.tensorrepl.memory.policy;

import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PyTorchSettingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
   roundup_power2_divisions:4                    | 1200       | 1536
   roundup_power2_divisions:4                    | 4097       | 5120
   roundup_power2_divisions:4                    | 1258291200 | 1342177280
   roundup_power2_divisions:[256:1,512:2,>:8]    | 4097       | 4608
   roundup_power2_divisions:[256:1,512:2,>:8]    | 536870913  | 805306368
   roundup_power2_divisions: [256:1, 512:2, >:8] | 1073741825 | 1207959552
   """)
    void aRequestIsRoundedToADivisionOfItsPowerOfTwo(String settings, long request, long block) {
        PyTorchPolicy policy = PyTorchSettings.parse(settings);
        assertThat(policy.blockSize(request)).isEqualTo(block);
        assertThat(PyTorchSettings.parse(PyTorchSettings.format(policy))).isEqualTo(policy);
    }

    @Test
    void anOversizeBlockIsNeitherSplitNorGivenToASmallRequest() {
        Policy policy = PyTorchSettings.parseRecorded("max_split_size_mb:64,garbage_collection_threshold:0.8");
        assertThat(List.of(
                        policy.fits(63 * MIB, 2 * MIB),
                        policy.fits(89 * MIB, 70 * MIB),
                        policy.splits(63 * MIB, 2 * MIB)))
                .containsOnly(true);
        assertThat(List.of(
                        policy.fits(64 * MIB, 63 * MIB),
                        policy.fits(90 * MIB, 70 * MIB),
                        policy.splits(89 * MIB, 70 * MIB)))
                .containsOnly(false);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "max_split_size_mb:10",
                "max_split_size_mb:32,large_segment_size_mb:64",
                "large_segment_size_mb:10",
                "backend:cudaMallocAsync",
                "expandable_segments:yes",
                "roundup_power2_divisions:3",
                "roundup_power2_divisions:[1]"
            })
    void whatIsWrongOrNotModelledIsRefusedByName(String settings) {
        assertThatThrownBy(() -> PyTorchSettings.parse(settings))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(settings.split(":")[0]);
    }
}
