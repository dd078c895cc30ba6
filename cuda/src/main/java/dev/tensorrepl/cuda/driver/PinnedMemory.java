package dev.tensorrepl.cuda.driver;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.host.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import jcuda.Pointer;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** Segments of host memory that every device can copy to and from by itself. */
public final class PinnedMemory implements MemorySource {
    private final HostMemory host = new HostMemory();
    private final List<Context> contexts = new CopyOnWriteArrayList<>();

    /** Only the allocator touches these, under its lock. */
    private final Map<Long, Owned> segments = new HashMap<>();

    private record Owned(Context context, Pointer pointer) {}

    /** The driver wants some context even for memory of the host. */
    public void allocateWith(Context context) {
        contexts.add(context);
    }

    @Override
    public long acquire(long size) {
        Context context =
                contexts.stream().filter(each -> !each.isRuined()).findFirst().orElse(contexts.getFirst());
        Pointer pointer = new Pointer();
        int result =
                context.attempt(() -> JCudaDriver.cuMemHostAlloc(pointer, size, JCudaDriver.CU_MEMHOSTALLOC_PORTABLE));
        if (result == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
            return REFUSED;
        }
        context.check("cuMemHostAlloc", result);
        long address = MemorySegment.ofBuffer(pointer.getByteBuffer()).address();
        segments.put(address, new Owned(context, pointer));
        return address;
    }

    @Override
    public void release(long address, long size) {
        Owned owned = requireNonNull(segments.remove(address));
        if (!owned.context().isRuined()) {
            owned.context().call("cuMemFreeHost", () -> JCudaDriver.cuMemFreeHost(owned.pointer()));
        }
    }

    @Override
    public long pageSize() {
        return DeviceSource.PAGE;
    }

    @Override
    public long total() {
        return host.total();
    }

    @Override
    public long available() {
        return host.available();
    }
}
