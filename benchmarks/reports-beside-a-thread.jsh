// How long %why takes on a queue of 200 tensors, while a thread adds 100 a second and drops the oldest, and after it ends.
// The two take turns, so that neither gains from the JIT.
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
%why
var producer = produce();
println("== %why beside the thread, three times");
%time %why
%time %why
%time %why
producer.interrupt(); producer.join();
println("== %why alone, three times");
%time %why
%time %why
%time %why
var producer = produce();
println("== %why beside the thread, three times");
%time %why
%time %why
%time %why
producer.interrupt(); producer.join();
println("== %why alone, three times");
%time %why
%time %why
%time %why
