package jmh;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.gc.GcScheduler;
import dev.tensorrepl.memory.host.HostMemory;
import dev.tensorrepl.memory.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** One allocation from the cache and its free. The history is on by default. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 4, time = 1)
public class CachedAllocation {
    @Param({"4096", "4194304"})
    long bytes;

    @Param({"0", "200000"})
    int live;

    @Param({"true", "false"})
    boolean history;

    private final List<Buffer> kept = new ArrayList<>();
    private Allocator allocator;

    /** The live buffers have many sizes, with gaps between them. */
    @Setup
    public void fill() {
        HostMemory host = new HostMemory();
        allocator = new Allocator("cpu", host, Policy.named("default", host.pageSize()), new GcScheduler(), host.defaultLimit());
        for (int i = 0; i < 2 * live; i++) {
            kept.add(allocator.allocate(64L * (1 + i % 61)));
        }
        for (int i = 0; i < kept.size(); i += 2) {
            kept.get(i).close();
        }
        allocator.collect();
        allocator.setTracing(history);
    }

    @Benchmark
    public void allocateAndFree() {
        allocator.allocate(bytes).close();
    }
}
