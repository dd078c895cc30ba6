package dev.tensorrepl.memory;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.KIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.memory.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
    private final List<Buffer> kept = new ArrayList<>();
    private Allocator allocator;

    private void use(String policy) {
        allocator = new FakeSource(64 * GIB).allocator(policy, 64 * GIB);
    }

    private Buffer keep(long bytes) {
        kept.add(allocator.allocate(bytes));
        return kept.getLast();
    }

    private long reserved() {
        return allocator.current(Stat.RESERVED_BYTES);
    }

    @ParameterizedTest
    @CsvSource({
        "default, 1, 64, 131072",
        "default, 401408, 401408, 2007040",
        "default, 1048577, 1052672, 1052672",
        "pytorch, 1, 512, 2097152",
        "pytorch, 1048576, 1048576, 2097152",
        "pytorch, 1048577, 1049088, 20971520",
        "pytorch, 10485760, 10485760, 10485760",
        "pytorch, 10485761, 10486272, 12582912",
        "pytorch, 11534336, 12582912, 12582912",
        "arrayfire, 1, 1024, 1024",
        "arrayfire, 1025, 2048, 2048",
        "none, 1, 4096, 4096"
    })
    void aRequestIsRoundedByThePolicy(String policy, long request, long allocated, long reserved) {
        use(policy);
        keep(request);
        assertThat(allocator.current(Stat.ALLOCATED_BYTES)).isEqualTo(allocated);
        assertThat(reserved()).isEqualTo(reserved);
    }

    @Test
    void theBestFitIsTakenAndNeighboursMerge() {
        use("default");
        List<Buffer> row =
                LongStream.of(640, 64, 256, 64, 128, 64).mapToObj(this::keep).toList();
        row.get(0).close();
        row.get(2).close();
        assertThat(keep(200).address()).isEqualTo(row.get(2).address());
        kept.getLast().close();
        row.get(1).close();
        assertThat(keep(960).address()).isEqualTo(row.get(0).address());
    }

    @ParameterizedTest
    @CsvSource({"default, 2", "pytorch, 100"})
    void onlyPyTorchLetsASmallBufferPinALargeSegment(String policy, long mebibytesLeft) {
        use(policy);
        keep(100 * MIB).close();
        keep(2 * MIB);
        allocator.releaseCache();
        assertThat(reserved()).isEqualTo(mebibytesLeft * MIB);
    }

    @Test
    void tinySurvivorsDoNotPinTheSegmentsOfTheirLargerNeighbours() {
        use("default");
        List<Buffer> frames = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            frames.add(keep(400 * KIB));
            keep(4);
        }
        frames.forEach(Buffer::close);
        allocator.releaseCache();
        assertThat(reserved()).isEqualTo(128 * KIB);
    }

    @Test
    void aCachedSegmentOfNearlyTheRightSizeIsResized() {
        use("default");
        keep(100 * MIB).close();
        keep(95 * MIB).close();
        assertThat(reserved()).isEqualTo(95 * MIB);
        keep(105 * MIB);
        assertThat(reserved()).isEqualTo(105 * MIB);
    }

    @Test
    void arrayFireReusesOnlyTheExactSizeAndTheLastFreedFirst() {
        use("arrayfire");
        Buffer first = keep(4 * KIB);
        Buffer second = keep(4 * KIB);
        first.close();
        second.close();
        keep(3 * KIB);
        assertThat(reserved()).isEqualTo(11 * KIB);
        assertThat(keep(4 * KIB).address()).isEqualTo(second.address());
    }

    @Test
    @Tag("slow")
    void arrayFireDropsItsCacheAtAThousandBuffers() {
        use("arrayfire");
        Stream.generate(() -> keep(KIB)).limit(1000).toList().forEach(Buffer::close);
        assertThat(reserved()).isEqualTo(1000 * KIB);
        keep(KIB);
        assertThat(reserved()).isEqualTo(KIB);
    }

    @Test
    void aPeersPolicyReusesADroppedBufferAsReferenceCountingWould() {
        use("pytorch");
        keep(2 * MIB);
        long address = allocator.allocate(2 * MIB).address();
        assertThat(allocator.allocate(2 * MIB).address()).isEqualTo(address);
    }

    @Test
    void noneCachesNothing() {
        use("none");
        keep(MIB).close();
        assertThat(reserved()).isZero();
    }

    @Test
    void thePolicySwitchesOnlyWhileNothingIsAllocated() {
        use("default");
        Buffer buffer = keep(64);
        assertThatThrownBy(() -> allocator.setPolicy(Policy.named("pytorch", 4096)))
                .hasMessageContaining("64 B is allocated");
        buffer.close();
        allocator.setPolicy(Policy.named("pytorch", 4096));
        keep(64);
        assertThat(reserved()).isEqualTo(2 * MIB);
    }
}
