package dev.tensorrepl.tensor.cpu.x86;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.tensorrepl.memory.host.HostMemory;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** A function in executable memory, which stays for good. It takes three arrays and two numbers. */
@SuppressWarnings("restricted")
public final class NativeCode {
    // A critical call costs a few nanoseconds, and no collection can move the arrays while it runs. So it must be
    // short.
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, JAVA_LONG),
                    Linker.Option.critical(true));

    private final MemorySegment entry;

    private NativeCode(long entry) {
        this.entry = MemorySegment.ofAddress(entry);
    }

    /** Throws {@link UnsupportedOperationException} if the system gives no executable memory. */
    static NativeCode load(byte[] bytes, int entry) {
        return new NativeCode(HostMemory.executable(bytes) + entry);
    }

    public long call(long[] first, long[] second, long[] third, long fourth, long fifth) {
        try {
            return (long) CALL.invokeExact(
                    entry,
                    MemorySegment.ofArray(first),
                    MemorySegment.ofArray(second),
                    MemorySegment.ofArray(third),
                    fourth,
                    fifth);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError("a call to a generated loop failed", e);
        }
    }
}
