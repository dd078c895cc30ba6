package dev.tensorrepl.cuda.driver;

import dev.tensorrepl.tensor.backend.Accelerators;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.function.IntSupplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;

/**
 * One device's primary context. All work goes to its default stream, from whichever thread, so it runs in the order in
 * which it was asked for, and a freed block can be used again at once.
 */
public final class Context {
    /** The results after which every later call fails too. */
    private static final Set<Integer> RUINOUS =
            Set.of(214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999);

    public final String name;
    public final CUcontext handle = new CUcontext();

    /** The compute capability, such as 90. */
    public final int architecture;

    public final long total;

    /** What was in use once the context had been made. */
    public final long usedAtStart;

    private final CUdevice device = new CUdevice();
    private volatile @Nullable String ruin;

    public Context(int index) {
        this.name = "cuda:" + index;
        check("cuDeviceGet", JCudaDriver.cuDeviceGet(device, index));
        int result = JCudaDriver.cuDevicePrimaryCtxRetain(handle, device);
        if (result != CUresult.CUDA_SUCCESS) {
            throw new CudaException(name + " is not available: the driver refuses a context (" + Driver.nameOf(result)
                    + "); nvidia-smi shows who uses the device");
        }
        this.architecture = Driver.architecture(index);
        long[] free = {0};
        long[] all = {0};
        call("cuMemGetInfo", () -> JCudaDriver.cuMemGetInfo(free, all));
        this.total = all[0];
        this.usedAtStart = all[0] - free[0];
    }

    public static CUdeviceptr pointer(long address) {
        return new CUdeviceptr().withByteOffset(address);
    }

    /** Makes a call of the driver in this context, and checks its result. */
    public void call(String function, IntSupplier call) {
        check(function, attempt(call));
    }

    /** Returns the result, for the caller to check. */
    public int attempt(IntSupplier call) {
        enter();
        return call.getAsInt();
    }

    /** Contexts belong to threads, and other code on this one may have chosen another. */
    public void enter() {
        String message = ruin;
        if (message != null) {
            throw new CudaException(message);
        }
        check("cuCtxSetCurrent", JCudaDriver.cuCtxSetCurrent(handle));
    }

    public void check(String function, int result) {
        if (result == CUresult.CUDA_SUCCESS) {
            return;
        }
        String message = name + ": " + function + " failed with " + Driver.nameOf(result);
        if (RUINOUS.contains(result)) {
            message +=
                    ", which ruins the device's context and its tensors; restart to use CUDA again. The CPU still works";
            ruin = message;
        }
        throw new CudaException(message);
    }

    public boolean isRuined() {
        return ruin != null;
    }

    public void synchronize() {
        call("cuCtxSynchronize", JCudaDriver::cuCtxSynchronize);
    }

    public long free() {
        long[] free = {0};
        call("cuMemGetInfo", () -> JCudaDriver.cuMemGetInfo(free, new long[1]));
        return free[0];
    }

    public Accelerators.Description describe() {
        byte[] model = new byte[256];
        check("cuDeviceGetName", JCudaDriver.cuDeviceGetName(model, model.length, device));
        return new Accelerators.Description(
                name,
                MemorySegment.ofArray(model).getString(0) + (isRuined() ? ", unusable until a restart" : ""),
                isRuined() ? 0 : free(),
                total);
    }

    public void release() {
        check("cuDevicePrimaryCtxRelease", JCudaDriver.cuDevicePrimaryCtxRelease(device));
    }
}
