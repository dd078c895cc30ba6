package dev.tensorrepl.cuda.driver;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** NVIDIA's compiler for CUDA C++. */
public final class Nvrtc {
    /** A multiply and an add that are fused round once, where the CPU rounds twice: a * a - a * a would not be 0. */
    static final List<String> OPTIONS =
            List.of("--std=c++17", "--device-as-default-execution-space", "--disable-warnings", "--fmad=false");

    private static final int INVALID_OPTION = 5;
    private static final long STACK_BYTES = 16 << 20;

    private final Library library;

    /** The version, such as 13.0. */
    final String version;

    private Nvrtc(Library library) {
        this.library = library;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment major = arena.allocate(ValueLayout.JAVA_INT);
            MemorySegment minor = arena.allocate(ValueLayout.JAVA_INT);
            call("nvrtcVersion", major, minor);
            this.version = major.get(ValueLayout.JAVA_INT, 0) + "." + minor.get(ValueLayout.JAVA_INT, 0);
        }
    }

    public static Nvrtc load(Driver driver) {
        return new Nvrtc(Library.find("nvrtc", "libnvrtc-builtins", driver)
                .orElseThrow(() -> new CudaException("NVRTC was not found; install it (pip install "
                        + driver.pipPackage("cuda-nvrtc") + ") or set CUDA_HOME")));
    }

    /** NVRTC cannot be stopped, so it runs on a thread that an interrupt leaves behind. */
    byte[] compile(String source, int architecture) {
        FutureTask<byte[]> task = new FutureTask<>(() -> cubin(source, architecture));
        Thread.ofPlatform().daemon().name("nvrtc").stackSize(STACK_BYTES).start(task);
        try {
            return task.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("the thread was interrupted while a kernel was compiled");
        } catch (ExecutionException e) {
            throw e.getCause() instanceof CudaException failure
                    ? failure
                    : new CudaException("NVRTC failed: " + e.getCause());
        }
    }

    /** Compiles to machine code rather than to PTX, which a driver that is older than the compiler would refuse. */
    private byte[] cubin(String source, int architecture) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(ValueLayout.ADDRESS);
            call(
                    "nvrtcCreateProgram",
                    handle,
                    arena.allocateFrom(source),
                    arena.allocateFrom("kernel.cu"),
                    0,
                    MemorySegment.NULL,
                    MemorySegment.NULL);
            MemorySegment program = handle.get(ValueLayout.ADDRESS, 0);
            try {
                List<String> options = new ArrayList<>(OPTIONS);
                options.add("--gpu-architecture=sm_" + architecture);
                MemorySegment pointers = arena.allocate(ValueLayout.ADDRESS, options.size());
                for (int i = 0; i < options.size(); i++) {
                    pointers.setAtIndex(ValueLayout.ADDRESS, i, arena.allocateFrom(options.get(i)));
                }
                int result = library.call("nvrtcCompileProgram", program, options.size(), pointers);
                if (result == INVALID_OPTION) {
                    throw new CudaException("NVRTC " + version + " cannot compile for this card (sm_" + architecture
                            + "); install a version that knows it");
                } else if (result != 0) {
                    throw new CudaException("NVRTC " + version + " failed on a kernel: "
                            + fetch(arena, program, "nvrtcGetProgramLog").getString(0));
                }
                return fetch(arena, program, "nvrtcGetCUBIN").toArray(ValueLayout.JAVA_BYTE);
            } finally {
                call("nvrtcDestroyProgram", handle);
            }
        }
    }

    private MemorySegment fetch(Arena arena, MemorySegment program, String getter) {
        MemorySegment size = arena.allocate(ValueLayout.JAVA_LONG);
        call(getter + "Size", program, size);
        MemorySegment content = arena.allocate(size.get(ValueLayout.JAVA_LONG, 0));
        call(getter, program, content);
        return content;
    }

    private void call(String function, Object... arguments) {
        int result = library.call(function, arguments);
        if (result != 0) {
            throw new CudaException(function + " failed with NVRTC's error " + result);
        }
    }
}
