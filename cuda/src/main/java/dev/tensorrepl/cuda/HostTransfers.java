package dev.tensorrepl.cuda;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.cuda.driver.Address;
import dev.tensorrepl.cuda.driver.Context;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.JCudaDriver;

/** Copies between the host and a device. Large ones take turns between two pinned blocks, one filled while one travels. */
record HostTransfers(Context context, Allocator pinned) {
    private static final long MIN_STAGED = 256 * Bytes.KIB;
    private static final long PIECE = 4 * Bytes.MIB;

    void read(long address, MemorySegment host) {
        long size = host.byteSize();
        if (size >= MIN_STAGED) {
            readInPieces(address, host);
        } else if (size > 0) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment bytes = arena.allocate(size);
                context.call(
                        "cuMemcpyDtoH",
                        () -> JCudaDriver.cuMemcpyDtoH(Address.to(bytes), Context.pointer(address), size));
                host.copyFrom(bytes);
            }
        }
    }

    void write(MemorySegment host, long address) {
        long size = host.byteSize();
        if (size >= MIN_STAGED) {
            writeInPieces(host, address);
        } else if (size > 0) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment bytes = arena.allocate(size).copyFrom(host);
                context.call(
                        "cuMemcpyHtoD",
                        () -> JCudaDriver.cuMemcpyHtoD(Context.pointer(address), Address.to(bytes), size));
            }
        }
    }

    private void writeInPieces(MemorySegment host, long address) {
        try (Stage even = new Stage();
                Stage odd = new Stage()) {
            for (long start = 0; start < host.byteSize(); start += PIECE) {
                Stage stage = start / PIECE % 2 == 0 ? even : odd;
                MemorySegment piece = piece(host, start);
                stage.whenIdle().copyFrom(piece);
                long target = address + start;
                stage.start(
                        "cuMemcpyHtoDAsync",
                        () -> JCudaDriver.cuMemcpyHtoDAsync(
                                Context.pointer(target), stage.pointer(), piece.byteSize(), null));
            }
        }
    }

    private void readInPieces(long address, MemorySegment host) {
        try (Stage even = new Stage();
                Stage odd = new Stage()) {
            for (long start = 0; start < host.byteSize() + PIECE; start += PIECE) {
                boolean isEven = start / PIECE % 2 == 0;
                if (start < host.byteSize()) {
                    Stage stage = isEven ? even : odd;
                    long source = address + start;
                    long size = piece(host, start).byteSize();
                    stage.start(
                            "cuMemcpyDtoHAsync",
                            () -> JCudaDriver.cuMemcpyDtoHAsync(stage.pointer(), Context.pointer(source), size, null));
                }
                if (start > 0) {
                    MemorySegment arrived = piece(host, start - PIECE);
                    arrived.copyFrom((isEven ? odd : even).whenIdle().asSlice(0, arrived.byteSize()));
                }
            }
        }
    }

    private static MemorySegment piece(MemorySegment host, long start) {
        KernelLauncher.stopIfInterrupted();
        return host.asSlice(start, Math.min(PIECE, host.byteSize() - start));
    }

    /** A pinned block, and the event that says when the device is done with it. */
    private final class Stage implements AutoCloseable {
        private final Buffer block = pinned.allocate(PIECE);
        private final CUevent done = new CUevent();

        Stage() {
            context.call("cuEventCreate", () -> JCudaDriver.cuEventCreate(done, CUevent_flags.CU_EVENT_DISABLE_TIMING));
        }

        Pointer pointer() {
            return new Pointer().withByteOffset(block.address());
        }

        void start(String function, IntSupplier copy) {
            context.call(function, copy);
            context.call("cuEventRecord", () -> JCudaDriver.cuEventRecord(done, null));
        }

        @SuppressWarnings("restricted")
        MemorySegment whenIdle() {
            context.call("cuEventSynchronize", () -> JCudaDriver.cuEventSynchronize(done));
            return MemorySegment.ofAddress(block.address()).reinterpret(PIECE);
        }

        @Override
        public void close() {
            try {
                whenIdle();
                context.call("cuEventDestroy", () -> JCudaDriver.cuEventDestroy(done));
            } finally {
                block.close();
            }
        }
    }
}
