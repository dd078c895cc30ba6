package dev.tensorrepl.memory;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.memory.policy.Pool;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What holds under every policy. */
@ParameterizedClass
@ValueSource(strings = {"default", "pytorch", "arrayfire", "none"})
public class AllocatorContractTest {
    private final FakeSource source = new FakeSource(64 * GIB);
    private final Allocator allocator;

    AllocatorContractTest(String policy) {
        allocator = source.allocator(policy, 64 * GIB);
    }

    @Test
    void zeroBytesAllocateNothing() {
        allocator.allocate(0).close();
        assertThat(allocator.peak(Stat.RESERVED_BYTES)).isZero();
    }

    @Test
    void sizesAre64Bit() {
        Buffer buffer = allocator.allocate(20 * GIB);
        assertThat(allocator.current(Stat.ALLOCATED_BYTES)).isEqualTo(20 * GIB);
        buffer.close();
        assertThatThrownBy(() -> allocator.allocate(Long.MAX_VALUE)).isInstanceOf(OutOfDeviceMemoryException.class);
        assertThatThrownBy(() -> allocator.allocate(-1)).hasMessage("cannot allocate -1 bytes");
    }

    @Test
    void anUnreachableBufferIsFreedByCollecting() {
        Buffer kept = allocator.allocate(100);
        allocator.allocate(30 * MIB);
        allocator.collect();
        assertThat(allocator.used()).isEqualTo(100);
        kept.close();
        assertNothingIsLeft();
    }

    @Test
    void aPinnedBufferIsFreedByItsLastUnpinAndCannotBePinnedAgain() {
        Buffer buffer = allocator.allocate(100);
        assertThat(buffer.pin()).isTrue();
        buffer.close();
        buffer.close();
        assertThat(buffer.pin()).isFalse();
        assertThat(allocator.used()).isEqualTo(100);
        buffer.unpin();
        assertNothingIsLeft();
    }

    @Test
    void aUserLockOutlivesItsBuffer() {
        Buffer buffer = allocator.allocate(MIB);
        buffer.setUserLock(true);
        buffer.close();
        allocator.releaseCache();
        assertThat(allocator.current(Stat.ALLOCATED_BYTES)).isEqualTo(MIB);
        assertThat(allocator.used()).isZero();
        assertThat(allocator.unlock(buffer.address() + 5)).isTrue();
        assertThat(allocator.unlock(buffer.address())).isFalse();
        assertNothingIsLeft();
    }

    @Test
    void peaksResetOneByOne() {
        allocator.allocate(32 * MIB).close();
        allocator.releaseCache();
        allocator.resetPeak(Stat.ALLOCATED_BYTES);
        assertThat(allocator.peak(Stat.ALLOCATED_BYTES)).isZero();
        assertThat(allocator.peak(Stat.RESERVED_BYTES)).isEqualTo(32 * MIB);
    }

    @Test
    void theCacheIsReleasedBeforeFailingAndARefusalChangesNothing() {
        allocator.setLimit(100 * MIB);
        allocator.allocate(50 * MIB);
        Buffer kept = allocator.allocate(76 * MIB);
        assertThatThrownBy(() -> allocator.allocate(40 * MIB))
                .isInstanceOf(OutOfDeviceMemoryException.class)
                .hasMessage(
                        "fake is out of memory: cannot allocate 40.0 MiB; 76.0 MiB is allocated and the limit is 100.0 MiB");
        assertThat(allocator.stats()).containsEntry("num_ooms", 1L).containsEntry("reserved_bytes.all.peak", 76 * MIB);
        assertThatThrownBy(() -> allocator.setLimit(MIB)).hasMessageContaining("76.0 MiB is in use");
        kept.close();
    }

    @Test
    void theCacheStaysUnderItsLimit() {
        allocator.setCacheLimit(50 * MIB);
        Stream.generate(() -> allocator.allocate(20 * MIB)).limit(10).toList().forEach(Buffer::close);
        assertThat(allocator.current(Stat.RESERVED_BYTES)).isLessThanOrEqualTo(50 * MIB);
    }

    @Test
    @Tag("slow")
    void randomOperationsOnSeveralThreadsKeepBlocksApartAndCountersExact() throws Exception {
        NavigableMap<Long, Long> live = new TreeMap<>();
        allocator.setLimit(GIB);
        try (var pool = Executors.newFixedThreadPool(4)) {
            List<Future<?>> runs = new ArrayList<>();
            for (int seed = 0; seed < 4; seed++) {
                Random random = new Random(seed);
                runs.add(pool.submit(() -> churn(random, live)));
            }
            for (Future<?> run : runs) {
                run.get();
            }
        }
        assertThat(live).isEmpty();
        assertNothingIsLeft();
    }

    private void churn(Random random, NavigableMap<Long, Long> live) {
        List<Buffer> mine = new ArrayList<>();
        List<Long> locked = new ArrayList<>();
        for (int step = 0; step < 1500; step++) {
            int action = random.nextInt(100);
            if (action < 50 && mine.size() < 60) {
                try {
                    Buffer buffer = allocator.allocate(1 + random.nextLong(1L << random.nextInt(26)));
                    mine.add(buffer);
                    claim(live, buffer);
                } catch (OutOfDeviceMemoryException e) {
                    assertConsistent(allocator);
                }
            } else if (action < 96 && !mine.isEmpty()) {
                Buffer buffer = mine.remove(random.nextInt(mine.size()));
                if (action < 53) {
                    buffer.setUserLock(true);
                    locked.add(buffer.address());
                } else {
                    unclaim(live, buffer.address());
                }
                // The others are left to the collector.
                if (random.nextBoolean()) {
                    buffer.close();
                }
            } else if (action == 96) {
                allocator.releaseCache();
            } else {
                assertConsistent(allocator);
            }
        }
        mine.forEach(buffer -> unclaim(live, buffer.address()));
        for (long address : locked) {
            unclaim(live, address);
            assertThat(allocator.unlock(address)).isTrue();
        }
    }

    private static void claim(NavigableMap<Long, Long> live, Buffer buffer) {
        synchronized (live) {
            var below = live.lowerEntry(buffer.address() + buffer.size());
            assertThat(below == null ? 0 : below.getValue()).isLessThanOrEqualTo(buffer.address());
            live.put(buffer.address(), buffer.address() + buffer.size());
        }
    }

    private static void unclaim(NavigableMap<Long, Long> live, long address) {
        synchronized (live) {
            live.remove(address);
        }
    }

    public static void assertConsistent(Allocator allocator) {
        Capture capture;
        Map<String, Long> stats;
        synchronized (allocator) {
            capture = allocator.capture();
            stats = allocator.stats();
        }
        Map<String, Long> counted = new HashMap<>();
        for (var segment : capture.segments()) {
            String pool = segment.pool() == Pool.SMALL ? "small_pool" : "large_pool";
            ObjLongConsumer<String> count = (family, amount) -> {
                counted.merge(family + ".all.current", amount, Long::sum);
                counted.merge(family + "." + pool + ".current", amount, Long::sum);
            };
            count.accept("segment", 1);
            count.accept("reserved_bytes", segment.size());
            long next = segment.address();
            boolean afterFree = false;
            for (var block : segment.blocks()) {
                assertThat(block.address()).isEqualTo(next);
                assertThat(afterFree && block.isFree()).as("free neighbours").isFalse();
                next += block.size();
                afterFree = block.isFree();
                if (!block.isFree()) {
                    assertThat(block.requested()).isBetween(1L, block.size());
                    List.of("allocation", "active").forEach(family -> count.accept(family, 1));
                    List.of("allocated_bytes", "active_bytes").forEach(family -> count.accept(family, block.size()));
                    count.accept("requested_bytes", block.requested());
                } else if (!segment.isIdle()) {
                    count.accept("inactive_split", 1);
                    count.accept("inactive_split_bytes", block.size());
                }
            }
            assertThat(next).isEqualTo(segment.address() + segment.size());
        }
        stats.forEach((key, value) -> {
            if (key.endsWith(".current")) {
                assertThat(value).as(key).isEqualTo(counted.getOrDefault(key, 0L));
            }
        });
    }

    private void assertNothingIsLeft() {
        allocator.collect();
        allocator.releaseCache();
        assertConsistent(allocator);
        assertThat(allocator.capture().segments()).isEmpty();
        assertThat(source.segments).isEmpty();
    }
}
