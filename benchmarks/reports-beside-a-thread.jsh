// How long %why takes on a queue of 200 tensors, while a thread adds 100 a second and drops the oldest, and after it ends.
// The two take turns, so that neither gains from the JIT. The output of %why is left out by scripts/bench.
var q = new ArrayBlockingQueue<Tensor>(200);
while (q.offer(randn(10_000))) {}
Thread produce() {
    return Thread.ofPlatform().name("producer").daemon().start(() -> {
        try {
            while (true) { var t = randn(10_000); q.poll(); q.add(t); Thread.sleep(10); }
        } catch (InterruptedException end) {}
    });
}
%why
var producer = produce();
println("== %why beside a producer");
%timeit -n 1 -r 9 %why
producer.interrupt(); producer.join();
println("== %why alone");
%timeit -n 1 -r 9 %why
var producer = produce();
println("== %why beside a producer");
%timeit -n 1 -r 9 %why
producer.interrupt(); producer.join();
println("== %why alone");
%timeit -n 1 -r 9 %why
