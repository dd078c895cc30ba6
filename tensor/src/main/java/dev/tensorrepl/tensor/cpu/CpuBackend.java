package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.gc.GcScheduler;
import dev.tensorrepl.memory.host.HostMemory;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Lookup;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.Product;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/** Kernels on the host. */
public final class CpuBackend implements Backend {
    private final Allocator allocator;

    public CpuBackend() {
        HostMemory host = new HostMemory();
        allocator = new Allocator(
                "cpu", host, Policy.named("default", host.pageSize()), new GcScheduler(), host.defaultLimit());
    }

    @Override
    public Allocator allocator() {
        return allocator;
    }

    @Override
    public void map(Formula formula, ScalarType compute, long[] shape, Operand output, Operand... inputs) {
        ElementwiseKernel.run(formula, compute, shape, output, inputs);
    }

    @Override
    public void reduce(Reduce reduce, Operand output, Operand... inputs) {
        new ReduceKernel(reduce, output, inputs).run();
    }

    @Override
    public void scan(Scan scan, Operand output, Operand input) {
        new ScanKernel(scan, output, input).run();
    }

    @Override
    public void gather(long[] shape, Operand output, Lookup source) {
        new IndexKernel(shape, output, source).gather();
    }

    @Override
    public void scatter(long[] shape, Lookup target, Operand values, boolean adding) {
        new IndexKernel(shape, values, target).scatter(adding);
    }

    @Override
    public void positions(long mask, long count, long output, long found) {
        IndexKernel.positions(mask, count, output, found);
    }

    @Override
    public void argsort(Sort sort, long keys, long indices, long scratch) {
        SortKernel.run(sort, keys, indices, scratch);
    }

    @Override
    public boolean select(long[] shape, long from, long count, boolean descending, Operand output, Operand input) {
        boolean possible = SelectKernel.suits(shape[shape.length - 1], from, count);
        if (possible) {
            SelectKernel.run(shape, from, (int) count, descending, output, input);
        }
        return possible;
    }

    @Override
    public boolean softmax(ScalarType dtype, long rows, long length, long input, long output) {
        boolean worthIt = SoftmaxKernel.suits(dtype, length);
        if (worthIt) {
            SoftmaxKernel.run(dtype, rows, (int) length, input, output);
        }
        return worthIt;
    }

    @Override
    public void matmul(Product product) {
        MatmulKernel.run(product, this);
    }

    @Override
    public boolean solve(ScalarType dtype, int n, int columns, long a, long b, long pivots) {
        return OpenBlas.get()
                .map(blas -> blas.solve(dtype, n, columns, a, b, pivots))
                .orElseGet(() -> new SolveKernel(dtype, n, columns, a, b).solve());
    }

    @Override
    public void random(Distribution distribution, long key, ScalarType dtype, long address, long count) {
        RandomKernel.run(distribution, key, dtype, address, count);
    }

    @Override
    public void read(long address, MemorySegment host) {
        MemorySegment.copy(Raw.ALL, address, host, 0, host.byteSize());
    }

    @Override
    public void write(MemorySegment host, long address) {
        MemorySegment.copy(host, 0, Raw.ALL, address, host.byteSize());
    }

    @Override
    public int lanes() {
        return Workers.threads();
    }

    @Override
    public void inLanes(int count, IntConsumer lane) {
        Workers.apart(count, lane);
    }
}
