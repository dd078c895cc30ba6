package dev.tensorrepl.cuda.driver;

import dev.tensorrepl.tensor.backend.CacheFolder;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.net.URL;
import java.util.stream.IntStream;
import jcuda.LibUtils;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/**
 * Loads and starts NVIDIA's driver, and JCuda on top of it.
 *
 * @param hasOldCard whether a card is one that CUDA 13's libraries have dropped
 */
public record Driver(int majorVersion, int deviceCount, boolean hasOldCard) {
    private static final int OLDEST_CARD_OF_CUDA_13 = 75;
    private static final int OLDEST_MAJOR_VERSION = 12;
    private static final String BINDING = "/lib/libJCudaDriver-12.6.0-linux-x86_64.so";

    @SuppressWarnings("restricted")
    public static Driver load() {
        if (!System.getProperty("os.arch").equals("amd64")) {
            throw new CudaException("JCuda has no build for " + System.getProperty("os.arch") + "; use the CPU");
        }
        try {
            // JCuda would answer a missing driver with pages of stack traces.
            SymbolLookup.libraryLookup("libcuda.so.1", Arena.global());
        } catch (IllegalArgumentException e) {
            throw new CudaException(
                    "there is no NVIDIA driver (libcuda.so.1); install one or, in a container, pass the GPU in");
        }
        loadBinding();
        int[] version = {0};
        int[] count = {0};
        int result = JCudaDriver.cuInit(0);
        if (result == CUresult.CUDA_ERROR_NO_DEVICE) {
            throw new CudaException("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
        }
        require(result);
        require(JCudaDriver.cuDriverGetVersion(version));
        require(JCudaDriver.cuDeviceGetCount(count));
        if (version[0] / 1000 < OLDEST_MAJOR_VERSION) {
            throw new CudaException(
                    "the driver is for CUDA " + version[0] / 1000 + "; install one for CUDA 12 or later");
        }
        return new Driver(
                version[0] / 1000,
                count[0],
                IntStream.range(0, count[0]).anyMatch(index -> architecture(index) < OLDEST_CARD_OF_CUDA_13));
    }

    /** The compute capability, such as 90. */
    static int architecture(int index) {
        CUdevice device = new CUdevice();
        int[] major = {0};
        int[] minor = {0};
        require(JCudaDriver.cuDeviceGet(device, index));
        require(JCudaDriver.cuDeviceGetAttribute(
                major, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
        require(JCudaDriver.cuDeviceGetAttribute(
                minor, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
        return 10 * major[0] + minor[0];
    }

    /** Returns the pip package of one of NVIDIA's libraries, in the version that suits this machine. */
    public String pipPackage(String library) {
        return "nvidia-" + library + (majorVersion > 12 && !hasOldCard ? "" : "-cu12");
    }

    public static String nameOf(int result) {
        String name = CUresult.stringFor(result);
        return name.startsWith("CUDA_") ? name : "CUDA error " + result;
    }

    /** JCuda loads whatever has its library's name in the shared temporary folder, so it is shown a private one. */
    private static void loadBinding() {
        String temporary = System.getProperty("java.io.tmpdir");
        try {
            CacheFolder folder = CacheFolder.named("jcuda");
            URL binding = LibUtils.class.getResource(BINDING);
            if (binding == null) {
                throw new CudaException("JCuda's natives are not on the class path; add org.jcuda:jcuda-natives");
            }
            folder.copyOf(binding);
            System.setProperty("java.io.tmpdir", folder.path().toString());
            JCudaDriver.setExceptionsEnabled(false);
        } catch (IOException | LinkageError e) {
            throw new CudaException(
                    "cannot load JCuda's native library, which needs libstdc++ and a cache folder that allows programs: "
                            + String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
        } finally {
            System.setProperty("java.io.tmpdir", temporary);
        }
    }

    private static void require(int result) {
        if (result != CUresult.CUDA_SUCCESS) {
            throw new CudaException("the driver does not start (" + nameOf(result) + "); check that nvidia-smi works");
        }
    }
}
