package dev.tensorrepl.memory.host;

import dev.tensorrepl.memory.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** Segments mapped straight from the operating system, so that releasing one lowers the process's RSS. */
public final class HostMemory implements MemorySource {
    private static final long HUGE_PAGE = 2L << 20;
    private static final long BYTES_BETWEEN_CHECKS = 32L << 20;

    private final SystemMemory system;
    private final long pageSize = Libc.pageSize();
    private final long total;
    private final AtomicLong mapped = new AtomicLong();
    private final AtomicLong uncheckedGrowth = new AtomicLong();

    public HostMemory() {
        this(new SystemMemory());
    }

    HostMemory(SystemMemory system) {
        this.system = system;
        this.total = system.total();
    }

    /** The most that tensors should take: all there is, less room for the JVM. */
    public long defaultLimit() {
        return total - 2 * headroom();
    }

    /** The address of a copy of machine code, in pages that can be run but not written. They are never released. */
    @SuppressWarnings("restricted")
    public static long executable(byte[] code) {
        long address = Libc.map(code.length);
        if (address != Libc.FAILED) {
            MemorySegment.ofAddress(address).reinterpret(code.length).copyFrom(MemorySegment.ofArray(code));
            if (Libc.makeExecutable(address, code.length)) {
                return address;
            }
            Libc.unmap(address, code.length);
        }
        throw new UnsupportedOperationException("the system gives no executable memory");
    }

    @Override
    public long acquire(long size) {
        return canGrow(size) ? mapped(Libc.map(size), size, size) : REFUSED;
    }

    @Override
    public long resize(long address, long size, long newSize) {
        long growth = newSize - size;
        return canGrow(growth) ? mapped(Libc.remap(address, size, newSize), newSize, growth) : REFUSED;
    }

    @Override
    public void release(long address, long size) {
        Libc.unmap(address, size);
        mapped.addAndGet(-size);
    }

    @Override
    public long pageSize() {
        return pageSize;
    }

    @Override
    public long total() {
        return total;
    }

    @Override
    public long available() {
        // The kernel counts a page once it is written, so it knows nothing yet of what empty() mapped.
        long untouched = Math.max(0, mapped.get() - system.resident().orElse(0));
        return Math.max(0, system.available() - untouched - headroom());
    }

    private long headroom() {
        return Math.clamp(total / 32, 64L << 20, 512L << 20);
    }

    /** The kernel promises more than it has and kills later, so the refusal has to come from us. */
    private boolean canGrow(long growth) {
        if (growth <= 0 || uncheckedGrowth.addAndGet(growth) < BYTES_BETWEEN_CHECKS) {
            return true;
        }
        boolean fits = growth <= available();
        uncheckedGrowth.set(fits ? 0 : BYTES_BETWEEN_CHECKS);
        return fits;
    }

    private long mapped(long address, long size, long growth) {
        if (address == Libc.FAILED) {
            return REFUSED;
        }
        mapped.addAndGet(growth);
        if (size > HUGE_PAGE) {
            Libc.adviseHugePages(address, size);
        }
        return address;
    }
}
