package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.gc.ExactReclaimer;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Lookup;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.Product;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/**
 * A device whose tensors have blocks but no elements, and whose kernels do nothing. Ops allocate on it just as they do on
 * the CPU, so it rehearses a program's memory at any size.
 */
public final class MetaBackend implements Backend {
    public static final String NAME = "meta";
    private static final long SIZE = 1L << 50;

    private final Allocator allocator;

    /** Hands out addresses with no memory behind them, under its allocator's lock. */
    private static final class Addresses implements MemorySource {
        /** The addresses start above those of any real device. */
        private long next = 1L << 56;

        private final long pageSize;
        private long used;

        Addresses(long pageSize) {
            this.pageSize = pageSize;
        }

        @Override
        public long acquire(long size) {
            if (size > available()) {
                return REFUSED;
            }
            long address = next;
            used += size;
            next += Bytes.roundUp(size, pageSize);
            return address;
        }

        @Override
        public void release(long address, long size) {
            used -= size;
        }

        @Override
        public long resize(long address, long size, long newSize) {
            long moved = acquire(newSize);
            used -= moved == REFUSED ? 0 : size;
            return moved;
        }

        @Override
        public long pageSize() {
            return pageSize;
        }

        @Override
        public long total() {
            return SIZE;
        }

        @Override
        public long available() {
            return SIZE - used;
        }
    }

    public MetaBackend(long pageSize) {
        allocator = new Allocator(
                NAME, new Addresses(pageSize), Policy.named("default", pageSize), new ExactReclaimer(), SIZE);
    }

    @Override
    public Allocator allocator() {
        return allocator;
    }

    @Override
    public boolean hasElements() {
        return false;
    }

    @Override
    public void map(Formula formula, ScalarType compute, long[] shape, Operand output, Operand... inputs) {}

    @Override
    public void reduce(Reduce reduce, Operand output, Operand... inputs) {}

    @Override
    public void scan(Scan scan, Operand output, Operand input) {}

    @Override
    public void gather(long[] shape, Operand output, Lookup source) {}

    @Override
    public void scatter(long[] shape, Lookup target, Operand values, boolean adding) {}

    @Override
    public void positions(long mask, long count, long output, long found) {}

    @Override
    public void argsort(Sort sort, long keys, long indices, long scratch) {}

    @Override
    public boolean select(long[] shape, long from, long count, boolean descending, Operand output, Operand input) {
        return SelectKernel.suits(shape[shape.length - 1], from, count);
    }

    @Override
    public boolean softmax(ScalarType dtype, long rows, long length, long input, long output) {
        return SoftmaxKernel.suits(dtype, length);
    }

    @Override
    public void matmul(Product product) {}

    @Override
    public boolean solve(ScalarType dtype, int n, int columns, long a, long b, long pivots) {
        return true;
    }

    @Override
    public void random(Distribution distribution, long key, ScalarType dtype, long address, long count) {}

    @Override
    public void read(long address, MemorySegment host) {
        throw new IllegalStateException("a tensor on meta has no values");
    }

    @Override
    public void write(MemorySegment host, long address) {}

    @Override
    public void copyFrom(Backend source, long from, long to, long bytes) {}

    @Override
    public int lanes() {
        return Workers.threads();
    }

    @Override
    public void inLanes(int count, IntConsumer lane) {}
}
