package dev.tensorrepl.cuda;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** NVIDIA's compiler for CUDA C++. */
final class Nvrtc {
    private static final int INVALID_OPTION = 5;

    private final Library library;

    /** Such as 13.0. */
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

    static Nvrtc load(int driverVersion) {
        return new Nvrtc(Library.find("nvrtc", "libnvrtc-builtins", driverVersion)
                .orElseThrow(() -> new CudaException("NVRTC was not found; install it (pip install nvidia-cuda-nvrtc"
                        + (driverVersion > 12 ? "" : "-cu12") + ") or set CUDA_HOME")));
    }

    /** Machine code rather than PTX, which a driver that is older than the compiler would refuse. */
    byte[] compile(String source, int architecture) {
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
                List<String> options = List.of(
                        "--gpu-architecture=sm_" + architecture,
                        "--std=c++17",
                        "--device-as-default-execution-space",
                        "--disable-warnings");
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
