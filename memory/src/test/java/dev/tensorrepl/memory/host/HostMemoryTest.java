package dev.tensorrepl.memory.host;

import static dev.tensorrepl.common.Bytes.GIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.AllocatorContractTest;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.memory.gc.GcScheduler;
import dev.tensorrepl.memory.policy.Policy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostMemoryTest {
    @TempDir
    Path root;

    private void write(String file, Object text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text + "\n");
    }

    @BeforeEach
    void aMachineWith16GiB() throws IOException {
        write("proc/meminfo", "MemTotal:       16777216 kB\nMemFree: 1 kB\nMemAvailable:    8388608 kB");
    }

    @Test
    void aUnifiedCgroupLimitOnAnAncestorCounts() throws IOException {
        write("proc/self/cgroup", "0::/a/b");
        write("sys/fs/cgroup/a/b/memory.max", "max");
        write("sys/fs/cgroup/a/memory.max", 2 * GIB);
        write("sys/fs/cgroup/a/memory.current", GIB);
        write("sys/fs/cgroup/a/memory.stat", "anon 5\ninactive_file " + 100 * MIB);
        assertThat(new SystemMemory(root).total()).isEqualTo(2 * GIB);
        assertThat(new SystemMemory(root).available()).isEqualTo(GIB + 100 * MIB);
    }

    @Test
    void aContainersOldStyleCgroupIsFoundAtTheMountPoint() throws IOException {
        write("proc/self/cgroup", "4:memory:/docker/abc\n0::/");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", GIB);
        assertThat(new SystemMemory(root).total()).isEqualTo(GIB);
    }

    @ParameterizedTest
    @CsvSource({"a/b, max", "a/b, 4294967296", "a, max", "., 4294967296"})
    void memoryHighCountsTowardTheDefaultLimit(String group, String max) throws IOException {
        write("proc/self/cgroup", "0::/a/b");
        write("sys/fs/cgroup/a/b/memory.max", max);
        write("sys/fs/cgroup/" + group + "/memory.high", 2 * GIB);
        write("sys/fs/cgroup/" + group + "/memory.current", GIB / 2);
        assertThat(new HostMemory(new SystemMemory(root)).defaultLimit()).isEqualTo(2 * GIB - 128 * MIB);
        assertThat(new SystemMemory(root).available()).isEqualTo(3 * GIB / 2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"max", "4294967296"})
    void aHigherMemoryHighLeavesTheHardLimit(String high) throws IOException {
        write("proc/self/cgroup", "0::/");
        write("sys/fs/cgroup/memory.max", GIB);
        write("sys/fs/cgroup/memory.high", high);
        assertThat(new SystemMemory(root).total()).isEqualTo(GIB);
    }

    @Test
    void anOldStyleLimitOnAHiddenParentCountsAndASoftLimitDoesNot() throws IOException {
        write("proc/self/cgroup", "4:memory:/pod/abc");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", 9223372036854771712L);
        write("sys/fs/cgroup/memory/memory.soft_limit_in_bytes", GIB);
        write("sys/fs/cgroup/memory/memory.stat", "cache 0\nhierarchical_memory_limit " + 3 * GIB);
        assertThat(new SystemMemory(root).total()).isEqualTo(3 * GIB);
    }

    @Test
    void whatTheMachineCannotGiveIsRefusedEvenBeforeAnyPageIsTouched() {
        HostMemory host = new HostMemory(new SystemMemory(root));
        assertThat(host.acquire(9 * GIB)).isEqualTo(MemorySource.REFUSED);
        long first = host.acquire(GIB);
        assertThat(first).isNotEqualTo(MemorySource.REFUSED);
        assertThat(host.acquire(7 * GIB)).isEqualTo(MemorySource.REFUSED);
        host.release(first, GIB);
    }

    @Test
    void aStackOverflowInsideTheAllocatorLeavesItSound() throws InterruptedException {
        HostMemory host = new HostMemory();
        Allocator allocator =
                new Allocator("cpu", host, Policy.named("default", host.pageSize()), new GcScheduler(), GIB);
        List<Buffer> kept = new ArrayList<>();
        // The same work with room to spare first, so that no class has to initialize on a full stack.
        IntStream.range(0, 3000).forEach(i -> churn(allocator, kept, i));
        AtomicInteger overflows = new AtomicInteger();
        Thread diver = new Thread(null, () -> dive(allocator, kept, overflows), "diver", 256 << 10);
        diver.start();
        diver.join();
        assertThat(overflows.get()).isGreaterThan(3);
        AllocatorContractTest.assertConsistent(allocator);
        kept.clear();
        allocator.collect();
        allocator.releaseCache();
        assertThat(allocator.current(Stat.RESERVED_BYTES)).isZero();
    }

    /** Tries the allocator at every depth on the way back from the end of the stack. */
    @SuppressWarnings("InfiniteRecursion")
    private static void dive(Allocator allocator, List<Buffer> kept, AtomicInteger overflows) {
        try {
            dive(allocator, kept, overflows);
        } catch (StackOverflowError end) {
            // The deepest frame.
        }
        try {
            churn(allocator, kept, overflows.get());
        } catch (StackOverflowError e) {
            overflows.incrementAndGet();
        }
    }

    private static void churn(Allocator allocator, List<Buffer> kept, int step) {
        kept.add(allocator.allocate(64L * (1 + step % 50)));
        if (kept.size() > 40) {
            kept.remove(step * 7 % 40).close();
        }
    }
}
