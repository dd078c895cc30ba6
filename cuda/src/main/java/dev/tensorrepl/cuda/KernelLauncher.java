package dev.tensorrepl.cuda;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.cuda.driver.Address;
import dev.tensorrepl.cuda.driver.Context;
import dev.tensorrepl.cuda.driver.KernelCache;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.OutOfDeviceMemoryException;
import dev.tensorrepl.memory.Stat;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.IntSupplier;
import java.util.function.LongConsumer;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** Loads kernels into one context as they are first needed, and starts them. */
final class KernelLauncher {
    /** The threads in each block. {@code operands.cuh} has the same number. */
    static final int THREADS = 256;

    private static final ThreadLocal<MemorySegment> ARGUMENTS =
            ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(Arguments.MAX_BYTES, Long.BYTES));

    private final Context context;
    private final KernelCache cache;
    private final Allocator allocator;
    private final Map<Variant, CUfunction> loaded = new ConcurrentHashMap<>();

    KernelLauncher(Context context, KernelCache cache, Allocator allocator) {
        this.context = context;
        this.cache = cache;
        this.allocator = allocator;
    }

    static void stopIfInterrupted() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the thread was interrupted during a tensor operation");
        }
    }

    /** Starts at least this many threads, and returns at once. */
    void launch(Variant variant, long threads, Arguments arguments) {
        launch(variant, Math.ceilDiv(threads, THREADS), 1, arguments);
    }

    void launch(Variant variant, long blocks, int rows, Arguments arguments) {
        stopIfInterrupted();
        if (blocks == 0) {
            return;
        }
        CUfunction function = loaded.get(variant);
        CUfunction ready = function != null ? function : load(variant);
        MemorySegment block = ARGUMENTS.get();
        arguments.copyTo(block);

        Pointer parameters = Pointer.to(Address.to(block));
        callWithRoom(
                "cuLaunchKernel",
                () -> JCudaDriver.cuLaunchKernel(
                        ready, Math.toIntExact(blocks), rows, 1, THREADS, 1, 1, 0, null, parameters, null));
    }

    /** Runs kernels with a block that is free again afterwards. The order of the stream makes that safe. */
    void withScratch(long bytes, LongConsumer kernels) {
        Buffer scratch = allocator.allocate(bytes);
        try {
            kernels.accept(scratch.address());
        } finally {
            scratch.close();
        }
    }

    /** Makes a call that takes device memory of its own. If that runs short, it empties our cache and calls again. */
    int retryingWithEmptyCache(IntPredicate shortage, IntSupplier call) {
        int result = context.attempt(call);
        if (!shortage.test(result)) {
            return result;
        }
        allocator.collect();
        allocator.releaseCache();
        return context.attempt(call);
    }

    OutOfDeviceMemoryException noRoomFor(String what) {
        return new OutOfDeviceMemoryException(context.name + " is out of memory: " + what
                + " needs some of its own, and " + Bytes.format(allocator.current(Stat.ALLOCATED_BYTES))
                + " is allocated; %why shows who holds it");
    }

    /** Threads may compile at the same time. */
    private CUfunction load(Variant variant) {
        KernelSource source = variant.source();
        return load(variant, cache.get(source.template, source.text(), context.architecture));
    }

    private synchronized CUfunction load(Variant variant, KernelCache.Compiled compiled) {
        CUfunction known = loaded.get(variant);
        if (known != null) {
            return known;
        }
        CUmodule module = new CUmodule();
        CUfunction function = new CUfunction();
        callWithRoom("cuModuleLoadData", () -> JCudaDriver.cuModuleLoadData(module, compiled.cubin()));
        callWithRoom("cuModuleGetFunction", () -> JCudaDriver.cuModuleGetFunction(function, module, compiled.name()));
        loaded.put(variant, function);
        return function;
    }

    private void callWithRoom(String function, IntSupplier call) {
        int result = retryingWithEmptyCache(code -> code == CUresult.CUDA_ERROR_OUT_OF_MEMORY, call);
        if (result == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
            throw noRoomFor("a kernel");
        }
        context.check(function, result);
    }
}
