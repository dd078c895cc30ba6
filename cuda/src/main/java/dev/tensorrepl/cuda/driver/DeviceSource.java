package dev.tensorrepl.cuda.driver;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.MemorySource;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** Segments of plain device memory. */
public record DeviceSource(Context context) implements MemorySource {
    /** The unit in which the driver maps memory. Whole units keep our figures equal to its own. */
    public static final long PAGE = 2 * Bytes.MIB;

    @Override
    public long acquire(long size) {
        CUdeviceptr pointer = new CUdeviceptr();
        int result = context.attempt(() -> JCudaDriver.cuMemAlloc(pointer, size));
        if (result == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
            return REFUSED;
        }
        context.check("cuMemAlloc", result);
        return Address.of(pointer);
    }

    @Override
    public void release(long address, long size) {
        try {
            // Kernels that were started may still use it.
            context.synchronize();
            context.call("cuMemFree", () -> JCudaDriver.cuMemFree(Context.pointer(address)));
        } catch (CudaException e) {
            // The memory went with a ruined context, which the next op reports. Reports must go on working.
            if (!context.isRuined()) {
                throw e;
            }
        }
    }

    @Override
    public long pageSize() {
        return PAGE;
    }

    @Override
    public long total() {
        return context.total;
    }

    @Override
    public long available() {
        return context.free();
    }
}
