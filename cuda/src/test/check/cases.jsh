// Faults that users of other CUDA libraries have reported. The check requires each "expect" line in the output.
boolean quick = !System.getenv("QUICK").isEmpty();

// Allocating, using and freeing on three threads.
var right = new AtomicInteger();
try (var threads = Executors.newFixedThreadPool(3)) {
    for (int i = 0; i < 300; i++) {
        int value = i;
        threads.execute(() -> { if (full(value, 1000).add(1).sum().item() == 1000 * (value + 1)) right.incrementAndGet(); });
    }
}
var stats = memoryStats();
println("threads: " + right + " " + (stats.get("allocation.all.allocated") - stats.get("allocation.all.freed")));
// expect ^threads: 300 0$

// cuBLAS's workspace is listed, and released.
ones(64, 64).matmul(ones(64, 64)).sum().item();
%why
// expect MiB +cuBLAS workspace +a library's workspace
%mem_summary
// expect MiB +cuBLAS workspace +an allocated block
// expect iB +context
%gc
// expect ^Returned .* cuda:0: 0 B reserved

// A library's own allocation fails while the cache holds all memory.
%config cache_limit=1024GiB
var small = ones(8, 8);
var hoard = new ArrayList<Tensor>();
for (long size = 1L << 36; size >= 2 << 20; size /= 2) {
    try {
        while (getMemoryUsage().free() >= size) hoard.add(empty(UINT8, size));
    } catch (OutOfDeviceMemoryException full) {}
}
hoard.clear();
long cached = memoryReserved();
println("full cache: " + small.matmul(small).sum().item() + " " + (memoryReserved() < cached / 2));
// expect ^full cache: 512.0 true$

// A multiply and an add round one after the other, as on the CPU.
var same = rand(1000);
println("rounding: " + linspace(-1, 1, 21).get(10).item() + " " + fuse((a, b) -> a.mul(a).sub(b.mul(b)).sqrt()).apply(same, same.copy()).sum().item());
// expect ^rounding: 0.0 0.0$

// A tensor is freed, and its block written to again, while kernels that read it have yet to run.
long count = quick ? 1 << 16 : 1 << 28;
var sums = new ArrayList<Tensor>();
for (int i = 0; i < 20; i++) {
    try (var x = full(i, count)) { sums.add(x.mean()); }
}
println("dropped: " + stack(0, sums).equal(arange(20)));
// expect ^dropped: true$
