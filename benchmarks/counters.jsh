// What a reading costs while no tensor is left to the collector, and what counting costs a small op.
var x = randn(1024); var w = randn(1024).requiresGrad_(); Tensor y = x.mul(w).tanh();
double micros(int times, Runnable code) {
    var all = new double[9];
    for (int run = 0; run < all.length; run++) {
        long start = System.nanoTime();
        for (int i = 0; i < times; i++) code.run();
        all[run] = (System.nanoTime() - start) / 1e3 / times;
    }
    Arrays.sort(all);
    return all[all.length / 2];
}
printf("== x.mul(.5).add(1) on 1,024 floats: %.2f us%n", micros(500_000, () -> y = x.mul(.5).add(1)));
printf("== memoryAllocated(): %.2f us%n", micros(20, () -> memoryAllocated()));
