// The four memory scenarios, on the default device. The check requires each "expect" line in the output.
boolean quick = !System.getenv("QUICK").isEmpty();
long side = quick ? 50 : 100;
String blocks() { return memoryStats().get("allocation.all.current") + " of " + memoryStats().get("segment.all.current"); }

// Reassigning needs two buffers, which the next tensor reuses and %gc returns.
var a = randu(side, side, side, side);
a = randu(side, side, side, side);
a.set(":", 0);
%mem_info
// expect MB +\| +Yes +\| +No +\| a
// expect MB +\| +No +\| +No
%del a
var b = randu(side, side, side, side);
println("reassign: " + blocks());
// expect ^reassign: 1 of 2$
%del b
%gc
// expect ^Returned .* cuda:0: 0 B reserved

var one = zeros(UINT8, 1);
var kept = Collections.synchronizedList(new ArrayList<Tensor>());
IntStream.range(0, 10_000).parallel().forEach(i -> { var t = zeros(25); if (i % 2 == 0) kept.add(t); });
println("used: " + memoryUsed());
// expect ^used: 500001$
%del one kept
%gc

// Each step has its own peak, and the peak of reserved memory has its own reset.
long unit = quick ? 1 << 17 : 1 << 20;
var peaks = new ArrayList<Long>();
for (int size : new int[] {256, 64, 128}) {
    resetMaxMemoryAllocated();
    zeros(UINT8, size * unit).add_(1);
    peaks.add(maxMemoryAllocated() / unit);
}
var cachedPeak = maxMemoryCached();
emptyCache();
println("peaks: " + peaks + " " + memoryCached() + " " + (maxMemoryCached() == cachedPeak));
// expect ^peaks: \[256, 64, 128\] 0 true$

// A replay buffer costs the same with references and with copies. Five frames to a segment of 2 MiB leave 4.6% of it.
record Step(Tensor state, Tensor action, Tensor next) {}
List<Step> fill(int steps, boolean copies) {
    var buffer = new ArrayList<Step>();
    var state = randint(0, 255, UINT8, 1, 8, 224, 224);
    for (int i = 0; i < steps; i++) {
        var old = state;
        state = randint(0, 255, UINT8, 1, 8, 224, 224);
        var start = !copies ? old : i > 0 ? buffer.getLast().next() : old.copy();
        buffer.add(copies ? new Step(start, zeros(1, 1).copy(), state.copy()) : new Step(start, zeros(1, 1), state));
    }
    return buffer;
}
int steps = quick ? 100 : 10_000;
for (boolean copies : new boolean[] {false, true}) {
    var buffer = fill(steps, copies);
    long frames = (steps + 1L) * 8 * 224 * 224;
    long reserved = memoryReserved();
    printf("replay, copies %s: %.3f times the frames, %s%n", copies, (double) reserved / frames,
            memoryAllocated() <= frames * 1.01 && reserved <= frames * 1.15 + (32 << 20) && buffer.size() == steps ? "fine" : "too much");
    buffer = null;
    emptyCache();
}
// expect ^replay, copies false: .*fine$
// expect ^replay, copies true: .*fine$
