package dev.tensorrepl.memory.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

/** The system calls behind host memory. */
@SuppressWarnings("restricted")
final class Libc {
    static final boolean LINUX = System.getProperty("os.name", "").startsWith("Linux");
    static final long FAILED = -1;

    private static final int PROT_READ_WRITE = 3;
    private static final int PROT_READ_EXECUTE = 5;
    private static final int MAP_PRIVATE_ANONYMOUS = 2 | (LINUX ? 0x20 : 0x1000);
    private static final int MADV_DONTNEED = 4;
    private static final int MADV_HUGEPAGE = 14;
    private static final int MREMAP_MAYMOVE = 1;
    private static final int RTLD_DEFAULT = LINUX ? 0 : -2;

    // Linking costs milliseconds per distinct signature, so all calls share one. On every 64-bit ABI that we run on,
    // these six arguments travel in registers, and a function ignores those that it does not declare.
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
    private static final MemorySegment MMAP = find("mmap");
    private static final MemorySegment MUNMAP = find("munmap");
    private static final MemorySegment MADVISE = find("madvise");
    private static final MemorySegment MREMAP = LINUX ? find("mremap") : MemorySegment.NULL;

    private Libc() {}

    static long pageSize() {
        return (int) call(find("getpagesize"), 0, 0, 0, 0, 0);
    }

    static long map(long size) {
        return call(MMAP, 0, size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1);
    }

    static long remap(long address, long size, long newSize) {
        return LINUX ? call(MREMAP, address, size, newSize, MREMAP_MAYMOVE, 0) : FAILED;
    }

    static void unmap(long address, long size) {
        // Unmapping fails when it would split a mapping past the kernel's count. The pages can still go back.
        if ((int) call(MUNMAP, address, size, 0, 0, 0) != 0) {
            call(MADVISE, address, size, MADV_DONTNEED, 0, 0);
        }
    }

    static boolean makeExecutable(long address, long size) {
        return (int) call(find("mprotect"), address, size, PROT_READ_EXECUTE, 0, 0) == 0;
    }

    static void adviseHugePages(long address, long size) {
        if (LINUX) {
            call(MADVISE, address, size, MADV_HUGEPAGE, 0, 0);
        }
    }

    /** Also finds a function of a library in {@code LD_PRELOAD}, which the linker's own lookup does not. */
    static Optional<MemorySegment> findPreloaded(String name) {
        try (Arena arena = Arena.ofConfined()) {
            long address =
                    call(find("dlsym"), RTLD_DEFAULT, arena.allocateFrom(name).address(), 0, 0, 0);
            return address == 0 ? Optional.empty() : Optional.of(MemorySegment.ofAddress(address));
        }
    }

    private static MemorySegment find(String name) {
        return Linker.nativeLinker().defaultLookup().findOrThrow(name);
    }

    static long call(MemorySegment function, long first, long second, long third, long fourth, long fifth) {
        try {
            return (long) CALL.invokeExact(function, first, second, third, fourth, fifth, 0L);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
