package dev.tensorrepl.report.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.DeviceTrace.Action;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Line.Work;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each seed makes a program, which runs once with a leak and once without. */
class LeakPropertyTest {
    private static final int LEAKING_LINE = 77;
    private static final Line CALLER = new Line("main.py:1", "main.py", 1, "main", "", Work.OTHER, null);

    @ParameterizedTest
    @ValueSource(ints = {3, 4, 5, 7, 12, 40, 300})
    void aLeakIsFoundExactlyWhereThereIsOne(int steps) throws IOException {
        for (int seed = 0; seed < Integer.getInteger("seeds", 40); seed++) {
            check(seed, steps);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {12_000, 100_000})
    @Tag("slow")
    void alsoInALongTrace(int steps) throws IOException {
        check(1, steps);
        check(2, steps);
    }

    private static void check(int seed, int steps) throws IOException {
        Run steady = new Run(seed, steps, false);
        Explanation healthy = steady.explain();
        assertThat(healthy.growth().lines()).as("%s", steady).isEmpty();
        assertThat(healthy.verdict().kind().key()).as("%s", steady).isEqualTo("healthy");

        Run leaky = new Run(seed, steps, true);
        Explanation leak = leaky.explain();
        assertThat(leak.growth().lines())
                .as("%s", leaky)
                .extracting(rise -> rise.line().line())
                .containsExactly(LEAKING_LINE);
        assertThat(leak.verdict().kind()).as("%s", leaky).isEqualTo(Verdict.Kind.LEAK);
        if (leaky.trains) {
            assertThat(leak.growth().steps()).as("%s", leaky).isEqualTo(steps);
            assertThat(leak.growth().bytesPerStep())
                    .as("%s", leaky)
                    .isEqualTo(Math.ceilDiv(leaky.leaked, leaky.period));
        }
    }

    /** A program whose every block is a segment of its own, so that nothing is wasted. */
    private static final class Run {
        private record Buffer(long address, long size, Line place) {}

        final boolean trains;
        final long leaked;
        final int period;

        private final Random random;
        private final String description;
        private final Map<Long, Buffer> alive = new LinkedHashMap<>();
        private final Map<Integer, Line> lines = new HashMap<>();
        private DeviceTrace trace = new DeviceTrace();
        private long next = 1 << 20;

        Run(int seed, int steps, boolean leaks) {
            random = new Random(seed * 1_000_003L + steps);
            trains = random.nextInt(4) > 0;
            int layers = 1 + random.nextInt(steps > 1000 ? 2 : 12);
            boolean varies = random.nextBoolean();
            boolean unevenWork = random.nextInt(3) == 0;
            boolean midRun = random.nextBoolean();
            int cached = steps < 7 ? 1 : 1 + random.nextInt(steps * 3 / 4);
            boolean prefilled = midRun && random.nextBoolean();
            int epoch = steps < 12 || random.nextBoolean() ? Integer.MAX_VALUE : 2 + random.nextInt(steps / 3);
            int from = steps < 12 || random.nextBoolean() ? 0 : random.nextInt(steps * 2 / 3);
            period = steps < 40 || random.nextBoolean() ? 1 : 2 + random.nextInt(3);
            leaked = 512L << random.nextInt(16);
            boolean concatenates = steps >= 7 && period == 1 && random.nextInt(4) == 0;
            description =
                    "seed %d, %d steps, trains %b, %d layers, varies %b, uneven %b, mid-run %b, cache %d (full %b), epoch %d, leak of %d from %d every %d (in one buffer %b)"
                            .formatted(
                                    seed,
                                    steps,
                                    trains,
                                    layers,
                                    varies,
                                    unevenWork,
                                    midRun,
                                    cached,
                                    prefilled,
                                    epoch,
                                    leaked,
                                    from,
                                    period,
                                    concatenates);

            Deque<Buffer> averages = new ArrayDeque<>();
            Deque<Buffer> cache = new ArrayDeque<>();
            List<Buffer> metrics = new ArrayList<>();
            Deque<Buffer> joined = new ArrayDeque<>();
            for (int layer = 0; layer < 2 * layers; layer++) {
                alloc(4 << 20, 1, Work.SETUP);
                if (midRun) {
                    averages.add(alloc((layer % 3 + 1) << 20, 2, Work.UPDATE));
                }
            }
            // This one is longer than the trace, so its old buffers are replaced at every step.
            for (int i = 0; prefilled && i < 2 * steps; i++) {
                cache.add(alloc(1 << 16, 3, Work.OTHER));
            }
            if (midRun) {
                trace = new DeviceTrace();
            }
            for (int step = 0; step < steps; step++) {
                long batch = (varies ? 5L + random.nextInt(20) : 8) << 18;
                Deque<Buffer> saved = new ArrayDeque<>(List.of(alloc(batch, 20, Work.OTHER)));
                saved.push(alloc(batch, 5, Work.FORWARD));
                for (int layer = layers * (unevenWork ? 1 + random.nextInt(4) : 1); layer > 0; layer--) {
                    Buffer scratch = alloc(batch, 10, Work.FORWARD);
                    saved.push(alloc(batch, 11, Work.FORWARD));
                    free(scratch);
                }
                Buffer loss = alloc(4, 22, Work.OTHER);
                while (!saved.isEmpty()) {
                    if (trains) {
                        free(alloc(batch, 0, Work.BACKWARD));
                    }
                    free(saved.pop());
                }
                for (int layer = 0; trains && layer < 2 * layers; layer++) {
                    averages.add(alloc((layer % 3 + 1) << 20, 30, Work.UPDATE));
                    if (averages.size() > 2 * layers) {
                        free(averages.remove());
                    }
                }
                cache.add(alloc(prefilled ? 1 << 16 : batch, 40, Work.OTHER));
                if (cache.size() > cached) {
                    free(cache.remove());
                }
                if (leaks && step >= from && step % period == 0) {
                    joined.add(alloc(
                            leaked + (concatenates && !joined.isEmpty() ? joined.getLast().size : 0),
                            LEAKING_LINE,
                            Work.OTHER));
                    if (concatenates && joined.size() > 1) {
                        free(joined.remove());
                    }
                }
                free(loss);
                if (epoch < steps) {
                    metrics.add(alloc(1 << 12, 50, Work.OTHER));
                }
                if (step % epoch == epoch - 1) {
                    for (int i = Math.min(epoch, 50) * layers; i > 0; i--) {
                        metrics.add(alloc(batch, 60, Work.FORWARD));
                    }
                    metrics.forEach(this::free);
                    metrics.clear();
                }
            }
        }

        Explanation explain() throws IOException {
            List<SegmentLayout.Segment> end = alive.values().stream()
                    .map(each -> new SegmentLayout.Segment(
                            each.address,
                            each.size,
                            0,
                            Pool.of(each.size),
                            "",
                            false,
                            List.of(new SegmentLayout.Block(
                                    each.address, each.size, each.size, each.size, true, Line.NO_STACK))))
                    .toList();
            Recording.Setup noReplay =
                    new Recording.Setup(Optional.empty(), PyTorchPolicy.DEFAULT, Optional.of("this"), Optional.empty());
            return Explanation.of(
                    Recording.ofOurs("cuda:0", noReplay, end, trace, Map.of(), () -> {}), List.of(), () -> {});
        }

        @Override
        public String toString() {
            return description;
        }

        private Buffer alloc(long size, int line, Work work) {
            Buffer buffer = new Buffer(
                    next,
                    size,
                    work == Work.BACKWARD
                            ? Line.NO_STACK
                            : lines.computeIfAbsent(
                                    line,
                                    _ -> new Line("train.py:" + line, "train.py", line, "run", "", work, CALLER)));
            next += size;
            alive.put(buffer.address, buffer);
            record(buffer, Action.SEGMENT_ALLOC, Action.ALLOC);
            return buffer;
        }

        private void free(Buffer buffer) {
            alive.remove(buffer.address);
            record(buffer, Action.FREE, Action.SEGMENT_FREE);
        }

        private void record(Buffer buffer, Action... actions) {
            try {
                for (Action action : actions) {
                    trace.add(action, buffer.address, buffer.size, 0, buffer.place, 0);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
