package dev.tensorrepl.memory;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.KIB;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** PyTorch adds each allocation's and each free's net change to these counters, not the blocks that it relists. */
class InactiveSplitTest {
    private static Allocator allocator(String policy) {
        return new FakeSource(8 * GIB).allocator(policy, 8 * GIB);
    }

    @Test
    void threeAllocationsAndTwoFreesCountAsInPyTorch() {
        Allocator allocator = allocator("pytorch");
        List<Buffer> buffers =
                Stream.generate(() -> allocator.allocate(1000)).limit(3).toList();
        buffers.get(0).close();
        buffers.get(1).close();
        assertThat(allocator.stats())
                .containsEntry("inactive_split_bytes.all.allocated", 2_098_176L)
                .containsEntry("inactive_split_bytes.all.freed", 2048L)
                .containsEntry("inactive_split.all.allocated", 2L)
                .containsEntry("inactive_split.all.freed", 0L);
        buffers.get(2).close();
    }

    @Test
    void aBlockThatIsReusedWithoutBeingMergedCountsAsIfItHadBeen() {
        Allocator allocator = allocator("default");
        Buffer kept = allocator.allocate(KIB);
        for (int i = 0; i < 10; i++) {
            allocator.allocate(KIB).close();
        }
        assertThat(allocator.stats())
                .containsEntry("inactive_split_bytes.all.allocated", (127 + 10) * KIB)
                .containsEntry("inactive_split.all.allocated", 1L)
                .containsEntry("inactive_split.all.peak", 1L);
        kept.close();
    }

    @ParameterizedTest
    @CsvSource({
        "default, INACTIVE_SPLIT",
        "default, INACTIVE_SPLIT_BYTES",
        "pytorch, INACTIVE_SPLIT",
        "pytorch, INACTIVE_SPLIT_BYTES"
    })
    void theTotalIsTheSumOfTheRisesAndThePeakWasReached(String policy, Stat stat) {
        Allocator allocator = allocator(policy);
        Random random = new Random(1);
        List<Buffer> live = new ArrayList<>();
        long rises = 0;
        long peak = 0;
        for (int step = 0; step < 200; step++) {
            long before = allocator.current(stat);
            if (live.isEmpty() || random.nextBoolean()) {
                live.add(allocator.allocate(1 + random.nextLong(1L << random.nextInt(23))));
            } else {
                live.remove(random.nextInt(live.size())).close();
            }
            rises += Math.max(0, allocator.current(stat) - before);
            peak = Math.max(peak, allocator.current(stat));
        }
        AllocatorContractTest.assertConsistent(allocator);
        assertThat(allocator.stats())
                .containsEntry(stat.key() + ".all.allocated", rises)
                .containsEntry(stat.key() + ".all.peak", peak);
        live.forEach(Buffer::close);
    }
}
