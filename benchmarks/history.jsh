// What recording events and places costs on 1 MiB ops. Short rounds with and without it take turns, so that noise
// falls on both alike, and the medians are compared.
var allocator = dev.tensorrepl.tensor.repl.Internals.backend(cpu()).allocator();
var x = rand(1 << 18);

long round(boolean tracing) {
    allocator.setTracing(tracing);
    long start = System.nanoTime();
    for (int i = 0; i < 100; i++) x.add(1);
    return System.nanoTime() - start;
}

var with = new long[401];
var without = new long[401];
for (int i = 0; i < 100; i++) round(i % 2 == 0);
for (int i = 0; i < with.length; i++) {
    with[i] = round(true);
    without[i] = round(false);
}
Arrays.sort(with);
Arrays.sort(without);
printf("== x.add(1) on 1 MiB: %.1f us with history, %.1f us without, ratio %.3f%n", with[200] / 1e5, without[200] / 1e5, (double) with[200] / without[200]);
