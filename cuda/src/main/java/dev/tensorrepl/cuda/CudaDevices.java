package dev.tensorrepl.cuda;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.cuda.driver.Context;
import dev.tensorrepl.cuda.driver.CudaException;
import dev.tensorrepl.cuda.driver.Driver;
import dev.tensorrepl.cuda.driver.KernelCache;
import dev.tensorrepl.cuda.driver.Nvrtc;
import dev.tensorrepl.cuda.driver.PinnedMemory;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.gc.GcScheduler;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.tensor.backend.Accelerators;
import dev.tensorrepl.tensor.backend.Backend;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The CUDA devices of this machine. Nothing native is loaded until one is asked for. */
public final class CudaDevices implements Accelerators {
    private record Tools(Driver driver, KernelCache kernels, Allocator pinned, PinnedMemory pinnedSource) {}

    private final Map<Integer, Context> contexts = new HashMap<>();
    private @Nullable Tools tools;
    private @Nullable String problem;

    public CudaDevices() {}

    @Override
    public synchronized Optional<String> problem() {
        if (tools == null && problem == null) {
            try {
                Driver driver = Driver.load();
                PinnedMemory source = new PinnedMemory();
                Allocator pinned = new Allocator(
                        "pinned host memory",
                        source,
                        Policy.named("default", source.pageSize()),
                        new GcScheduler(),
                        source.total());
                tools = new Tools(driver, new KernelCache(Nvrtc.load(driver)), pinned, source);
            } catch (CudaException e) {
                problem = e.getMessage();
            }
        }
        return Optional.ofNullable(problem);
    }

    @Override
    public synchronized List<Description> describe() {
        return IntStream.range(0, requireNonNull(tools).driver().deviceCount())
                .mapToObj(this::describe)
                .toList();
    }

    @Override
    public synchronized Backend open(int index) {
        Tools ready = requireNonNull(tools);
        int count = ready.driver().deviceCount();
        if (index >= count) {
            throw new IllegalArgumentException("cuda:" + index + " is not available: this machine has "
                    + (count == 1 ? "only cuda:0" : "cuda:0 to cuda:" + (count - 1)) + "; %device lists the devices");
        }
        try {
            Context context = new Context(index);
            contexts.put(index, context);
            ready.pinnedSource().allocateWith(context);
            return new CudaBackend(context, ready.kernels(), ready.pinned(), ready.driver());
        } catch (CudaException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    /** Free memory can only be asked of a context, which takes hundreds of MiB, so one that is made for this goes again. */
    private Description describe(int index) {
        Context open = contexts.get(index);
        if (open != null) {
            return open.describe();
        }
        try {
            Context passing = new Context(index);
            try {
                return passing.describe();
            } finally {
                passing.release();
            }
        } catch (CudaException e) {
            return new Description("cuda:" + index, String.valueOf(e.getMessage()), 0, 0);
        }
    }
}
