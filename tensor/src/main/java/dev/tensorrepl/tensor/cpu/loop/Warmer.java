package dev.tensorrepl.tensor.cpu.loop;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs new vector loops on dummy data in the background until they are compiled and beat their scalar twins. */
final class Warmer {
    private static final int VECTORS = 32;

    // Just enough to get a loop compiled. More would take the core that the compiler needs.
    private static final int CALLS_PER_ROUND = 16;
    private static final int BUSY_ROUNDS = 4;

    private static final int EAGER_ROUNDS = 400;
    private static final int LAZY_SPACING = 16;
    private static final long PATIENCE = Duration.ofSeconds(20).toNanos();
    private static final BlockingQueue<Supplier<@Nullable Trial>> REQUESTS = new LinkedBlockingQueue<>();
    private static final AtomicBoolean STARTED = new AtomicBoolean();

    private Warmer() {}

    /** Calls {@code ready} with a vector loop and its lanes, unless this machine has none that is faster. */
    static void submit(Signature signature, Loop scalar, ObjIntConsumer<Loop> ready) {
        REQUESTS.add(() -> {
            int lanes = VectorDialect.lanesFor(signature);
            try {
                return lanes == 0 ? null : new Trial(signature, lanes, scalar, ready);
            } catch (LoopCompiler.TooLong e) {
                return null;
            }
        });
        if (STARTED.compareAndSet(false, true)) {
            Thread.ofPlatform()
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .name("tensor-warmer")
                    .start(Warmer::serve);
        }
    }

    /** Takes turns between trials, so that waiting for the compiler on one does not hold up the next. */
    private static void serve() {
        VectorApi.loadClasses();
        List<Trial> trials = new ArrayList<>();
        while (true) {
            try {
                boolean waiting = trials.stream().allMatch(trial -> trial.rounds > BUSY_ROUNDS);
                Supplier<@Nullable Trial> request =
                        trials.isEmpty() ? REQUESTS.take() : REQUESTS.poll(waiting ? 10 : 0, TimeUnit.MILLISECONDS);
                Trial trial = request == null ? null : request.get();
                if (trial != null) {
                    trials.add(trial);
                }
                trials.removeIf(Trial::round);
            } catch (InterruptedException | OutOfMemoryError e) {
                // The scalar loops go on serving.
                trials.clear();
            }
        }
    }

    private static final class Trial {
        private static final com.sun.management.ThreadMXBean THREADS =
                (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

        private final Loop vector;
        private final Loop scalar;
        private final int lanes;
        private final ObjIntConsumer<Loop> ready;
        private final MemorySegment dummy;
        private final long[] bases;
        private final long[] strides;
        private final long deadline = System.nanoTime() + PATIENCE;
        private int rounds;

        Trial(Signature signature, int lanes, Loop scalar, ObjIntConsumer<Loop> ready) {
            this.vector = LoopCompiler.compile(signature, lanes);
            this.scalar = scalar;
            this.lanes = lanes;
            this.ready = ready;
            long bytes = (long) VECTORS * VectorApi.BITS / Byte.SIZE;
            // This byte makes ordinary numbers in every dtype.
            this.dummy = Arena.ofAuto().allocate(2 * bytes, 64).fill((byte) 0x3f);
            this.bases = new long[signature.ports().size()];
            this.strides = new long[bases.length];
            Arrays.fill(bases, dummy.address());
            bases[0] += bytes;
        }

        /** Returns whether the trial is over. */
        boolean round() {
            // One that this machine cannot compile well must not take a core until its time is up.
            if (++rounds > EAGER_ROUNDS && rounds % LAZY_SPACING != 0) {
                return false;
            }
            long before = THREADS.getCurrentThreadAllocatedBytes();
            long vectorTime = fastest(vector, rounds > BUSY_ROUNDS ? CALLS_PER_ROUND / 4 : CALLS_PER_ROUND);
            // Until C2 has turned all of it into SIMD, each vector is an object.
            boolean compiled = THREADS.getCurrentThreadAllocatedBytes() == before;
            // C2 may vectorize a simple scalar loop by itself, which makes the two about even.
            if (compiled && vectorTime <= fastest(scalar, CALLS_PER_ROUND) * 5 / 4) {
                ready.accept(vector, lanes);
                return true;
            }
            return System.nanoTime() - deadline > 0;
        }

        private long fastest(Loop loop, int calls) {
            long best = Long.MAX_VALUE;
            try {
                for (int i = 0; i < calls; i++) {
                    long start = System.nanoTime();
                    loop.run(bases, strides, 0, VECTORS * lanes);
                    best = Math.min(best, System.nanoTime() - start);
                }
            } finally {
                Reference.reachabilityFence(dummy);
            }
            return best;
        }
    }
}
