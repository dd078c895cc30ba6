package dev.tensorrepl.launcher.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Seeds;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Threads compute on shared tensors while others close them, interrupt the threads and give memory back. */
@Tag("slow")
class RacesTest {
    private static final String CAST = """
            var slots = new AtomicReferenceArray<Tensor>(6);
            var wrong = new ConcurrentLinkedQueue<String>();
            var checked = new AtomicInteger();
            var allowed = new AtomicInteger();
            var going = new AtomicBoolean(true);
            Tensor make(int slot) { return full(slot + 1, 96 << slot % 3, 384); }
            void work(Random random) {
                int slot = random.nextInt(slots.length());
                Tensor x = slots.get(slot);
                double value = slot + 1, count = x.numel();
                boolean right = switch (random.nextInt(7)) {
                    case 0 -> x.mul(2).add(x).mean().item() == 3 * value;
                    case 1 -> x.t().copy().eq(value).sum().item() == count;
                    case 2 -> x.matmul(x.t()).min().item() == 384 * value * value;
                    case 3 -> x.cumsum(1).sort(1).max().item() == 384 * value;
                    case 4 -> Math.abs(x.get(x.gt(0)).softmax(0).sum().item() - 1) < 1e-3;
                    case 5 -> { var w = x.detach().requiresGrad_(); w.square().sum().backward(); yield w.grad().min().item() == 2 * value; }
                    default -> { slots.getAndSet(slot, make(slot)).close(); yield true; }
                };
                if (!right) wrong.add("slot " + slot);
                checked.incrementAndGet();
            }
            Thread worker(int seed) {
                return Thread.ofPlatform().start(() -> {
                    var random = new Random(seed);
                    while (going.get()) {
                        if (checked.get() >= allowed.get()) { Thread.interrupted(); LockSupport.parkNanos(2_000_000); }
                        else try { work(random); }
                        catch (CancellationException interrupted) { Thread.interrupted(); }
                        catch (RuntimeException e) { if (!String.valueOf(e.getMessage()).contains("closed")) wrong.add(e.toString()); }
                    }
                });
            }
            for (int slot = 0; slot < slots.length(); slot++) slots.set(slot, make(slot));
            var bystander = arange(100_000);
            """;

    @RegisterExtension
    final Repl repl = new Repl();

    static IntStream seeds() {
        return Seeds.usually(2);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noResultIsWrongAndNoLiveTensorIsHarmed(int seed) {
        repl.run(CAST + "var workers = IntStream.range(0, 3).mapToObj(k -> worker(10 * " + seed + " + k)).toList();");
        for (int round = 1; round <= 3; round++) {
            // The workers go on into %gc, but rest before they would only slow its report down.
            repl.run("""
                    allowed.set(checked.get() + 220);
                    for (var random = new Random(%d); checked.get() < allowed.get() - 150 && wrong.isEmpty(); ) {
                        workers.get(random.nextInt(3)).interrupt();
                        if (random.nextInt(40) == 0) emptyCache();
                        Thread.sleep(random.nextInt(8));
                    }
                    %%gc
                    """.formatted(seed * round));
        }
        assertThat(repl.run("""
                going.set(false); for (var worker : workers) worker.join();
                println(wrong + " " + bystander.equal(arange(100_000)));
                println(IntStream.range(0, slots.length()).allMatch(slot -> slots.get(slot).equal(make(slot))));
                """)).isEqualTo("[] true\ntrue");
    }

    /** Each tensor is filled with one number, so one that was freed and used again shows two. */
    @ParameterizedTest
    @MethodSource("seeds")
    void threadsThatShareFieldsNeverSeeAFreedTensor(int seed) {
        assertThat(repl.run("""
                Tensor fresh(Random random) { return full(random.nextInt(1000), 64); }
                record Two(Tensor one, Tensor other) {}
                class Shared { Tensor racedSEED = zeros(64); volatile Two two = new Two(zeros(64), zeros(64)); volatile Tensor[] row = {zeros(64), zeros(64)}; }
                var shared = new Shared(); var wrong = new ConcurrentLinkedQueue<String>();
                Two top = shared.two;
                void check(Tensor t) { double first = t.min().item(); full(-1, 64); if (first < 0 || t.max().item() != first) wrong.add("changed"); }
                Tensor reflected() throws Exception { var field = Shared.class.getDeclaredField("racedSEED"); field.setAccessible(true); return (Tensor) field.get(shared); }
                void work(Random random, boolean reflects) throws Exception {
                    switch (random.nextInt(11)) {
                        case 0, 1 -> shared.racedSEED = fresh(random);
                        case 2, 3 -> check(reflects ? reflected() : shared.racedSEED);
                        case 4 -> shared.two = new Two(fresh(random), shared.two.one());
                        case 5 -> check(shared.two.other());
                        case 6 -> shared.row[random.nextInt(2)] = fresh(random);
                        case 7 -> check(shared.row[random.nextInt(2)]);
                        case 8 -> shared.row = new Tensor[] {fresh(random), shared.racedSEED};
                        case 9 -> top = new Two(fresh(random), top.one());
                        default -> check(top.other());
                    }
                }
                var workers = IntStream.range(0, 4).mapToObj(k -> Thread.ofPlatform().start(() -> {
                    var random = new Random(10 * SEED + k);
                    try { for (int i = 0; i < 60_000; i++) work(random, k == 0 && i > 45_000); } catch (Exception e) { wrong.add(e.toString()); }
                })).toList();
                for (var worker : workers) worker.join();
                println(wrong);
                """.replace("SEED", "" + seed))).isEqualTo("[]");
    }
}
