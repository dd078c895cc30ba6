package dev.tensorrepl.memory;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.memory.policy.Policy;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CacheLimitTest {
    private static final long HOST_PAGE = 4096;
    private static final long GPU_PAGE = 2 * MIB;

    private static Allocator allocator(String policy, long pageSize) {
        return new FakeSource(8 * GIB, pageSize).allocator(policy, 8 * GIB);
    }

    private static void makeAndFree(Allocator allocator, int count, long bytes) {
        Stream.generate(() -> allocator.allocate(bytes)).limit(count).toList().forEach(Buffer::close);
    }

    @ParameterizedTest
    @CsvSource({"default, 2097152", "pytorch, 2097152", "arrayfire, 2097152", "pytorch, 4096", "arrayfire, 4096"})
    void onAGpuOrUnderAnImitationOnlyTheFirstStepGetsSegments(String policy, long pageSize) {
        Allocator allocator = allocator(policy, pageSize);
        for (int step = 0; step < 3; step++) {
            makeAndFree(allocator, 50, 100 * MIB);
            assertThat(allocator.stats()).containsEntry("num_device_alloc", 50L).containsEntry("num_device_free", 0L);
        }
    }

    @Test
    void growingForOnePhaseOfAStepKeepsTheGpusSegmentsForTheOther() {
        Allocator allocator = allocator("default", GPU_PAGE);
        for (int step = 0; step < 3; step++) {
            makeAndFree(allocator, 20, 100 * MIB);
            makeAndFree(allocator, 10, 40 * MIB);
            assertThat(allocator.stats()).containsEntry("num_device_alloc", 30L).containsEntry("num_device_free", 0L);
        }
    }

    @Test
    void theDefaultPolicyOnTheHostCachesAQuarter() {
        Allocator allocator = allocator("default", HOST_PAGE);
        makeAndFree(allocator, 50, 100 * MIB);
        assertThat(allocator.current(Stat.RESERVED_BYTES)).isEqualTo(2000 * MIB);
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "pytorch", "arrayfire"})
    void aChosenLimitHoldsOnAGpu(String policy) {
        Allocator allocator = allocator(policy, GPU_PAGE);
        allocator.setCacheLimit(300 * MIB);
        makeAndFree(allocator, 5, 100 * MIB);
        assertThat(allocator.current(Stat.RESERVED_BYTES)).isEqualTo(300 * MIB);
    }

    @Test
    void theDefaultFollowsThePolicyAndAChosenLimitDoesNot() {
        Allocator allocator = allocator("default", HOST_PAGE);
        allocator.setCacheLimit(MIB);
        allocator.setPolicy(Policy.named("pytorch", HOST_PAGE));
        assertThat(allocator.cacheLimit()).isEqualTo(MIB);
        allocator.resetCacheLimit();
        assertThat(allocator.cacheLimit()).isEqualTo(Policy.UNLIMITED);
        allocator.setPolicy(Policy.named("default", HOST_PAGE));
        assertThat(allocator.cacheLimit()).isEqualTo(2 * GIB);
    }
}
