package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.HostMemory;
import dev.tensorrepl.memory.Policy;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Halves;
import dev.tensorrepl.tensor.backend.Lookup;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.Product;
import java.lang.foreign.MemorySegment;

/** Kernels on the host. */
public final class CpuBackend implements Backend {
    private final Allocator allocator;

    public CpuBackend() {
        HostMemory host = new HostMemory();
        allocator = new Allocator("cpu", host, Policy.named("default", host.pageSize()), host.defaultLimit());
    }

    @Override
    public Allocator allocator() {
        return allocator;
    }

    @Override
    public void map(Formula formula, DType compute, long[] shape, Operand output, Operand... inputs) {
        Mapping.run(formula, compute, shape, output, inputs);
    }

    @Override
    public void reduce(
            Fold fold,
            DType compute,
            Operand identity,
            long[] shape,
            boolean[] reduced,
            Operand output,
            Operand... inputs) {
        new Reducing(fold, compute, identity, shape, reduced, output, inputs).run();
    }

    @Override
    public void scan(
            Formula step, DType compute, Operand identity, long[] shape, int dim, Operand output, Operand input) {
        new Scanning(step, compute, identity, shape, dim, output, input).run();
    }

    @Override
    public void gather(long[] shape, Operand output, Lookup source) {
        new Moving(shape, output, source).gather();
    }

    @Override
    public void scatter(long[] shape, Lookup target, Operand values, boolean adding) {
        new Moving(shape, values, target).scatter(adding);
    }

    @Override
    public void positions(long mask, long count, long output, long found) {
        Moving.positions(mask, count, output, found);
    }

    @Override
    public void argsort(
            DType dtype,
            long rows,
            long length,
            long wanted,
            boolean descending,
            long keys,
            long indices,
            long scratch) {
        Sorting.run(dtype, rows, length, wanted, descending, keys, indices, scratch);
    }

    @Override
    public boolean softmax(DType dtype, long rows, long length, long input, long output) {
        boolean worthIt = !Halves.includes(dtype) && length >= Softmaxing.SHORTEST_ROW && length <= 8L * Workers.CHUNK;
        if (worthIt) {
            Softmaxing.run(dtype, rows, (int) length, input, output);
        }
        return worthIt;
    }

    @Override
    public void matmul(Product product) {
        Multiplying.run(product, this);
    }

    @Override
    public boolean solve(DType dtype, int n, int columns, long a, long b, long pivots) {
        return OpenBlas.get()
                .map(blas -> blas.solve(dtype, n, columns, a, b, pivots))
                .orElseGet(() -> new Elimination(dtype, n, columns, a, b).solve());
    }

    @Override
    public void random(Distribution distribution, long key, DType dtype, long address, long count) {
        RandomFill.run(distribution, key, dtype, address, count);
    }

    @Override
    public void read(long address, MemorySegment host) {
        MemorySegment.copy(Raw.ALL, address, host, 0, host.byteSize());
    }

    @Override
    public void write(MemorySegment host, long address) {
        MemorySegment.copy(host, 0, Raw.ALL, address, host.byteSize());
    }
}
