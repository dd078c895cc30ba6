package dev.tensorrepl.why.program;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.memory.gc.Cleaners;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.DifferenceView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;

/** Finds out whether a block of code leaves memory, threads or class loaders behind, and who holds them. */
public final class GrowthCheck {
    /** Loading a class or filling a logger's buffer may take this much. */
    private static final long TOLERANCE = 256 * Bytes.KIB;

    /** Loading a native library may take this much. */
    private static final long NATIVE_TOLERANCE = 8 * Bytes.MIB;

    private static final int SEGMENTS = 8;

    /** A segment with a rise scores 1 and any other -2, until the score is this far from 0. Noise drifts downward. */
    private static final int DECISIVE = 6;

    private enum Resource {
        HEAP("Java heap", Sample::heap, 8 * Bytes.KIB),
        NATIVE("native memory", Sample::cHeap, 512 * Bytes.KIB),
        THREADS("threads", Sample::threads, 1),
        LOADERS("class loaders", Sample::loaders, 1);

        final String title;

        @SuppressWarnings("ImmutableEnumChecker")
        final ToLongFunction<Sample> gauge;

        /** The least rise in one segment that counts. */
        final long step;

        Resource(String title, ToLongFunction<Sample> gauge, long step) {
            this.title = title;
            this.gauge = gauge;
            this.step = step;
        }

        long rise(Sample from, Sample to) {
            return gauge.applyAsLong(to) - gauge.applyAsLong(from);
        }

        String describe(long rise, int rounds) {
            return title + ": "
                    + (step == 1
                            ? "+" + rise
                            : Bytes.formatChange(rise) + ", about " + Bytes.format(rise / rounds) + " a round");
        }
    }

    private final Runnable block;

    public GrowthCheck(Runnable block) {
        JdkAccess.open();
        this.block = block;
    }

    /** Runs the block once, and describes what it left behind if that is more than is tolerated. */
    public Optional<String> once() {
        Analysis before = survey();
        if (JitMemory.mayBeMuch()) {
            JitMemory.awaitRelease();
        }
        List<Long> threads = threadIds();
        long inUse = CHeap.inUse();
        block.run();
        // The threads of a pool that has been shut down take a moment to end.
        JitMemory.await(Duration.ofSeconds(2), () -> Sample.programThreads().size() <= threads.size());
        int moreThreads = Sample.programThreads().size() - threads.size();
        Cleaners.after(FullCollection::run);
        long rise = CHeap.inUse() - inUse;
        List<Finding> changes = new ArrayList<>(changes(before, TOLERANCE / 8));
        // A thread that was there already may have touched more of its stack.
        changes.removeIf(change -> change.kind() == MemoryKind.THREADS && moreThreads <= 0);
        long owned = inCHeap(changes);
        if (rise - owned >= NATIVE_TOLERANCE) {
            long lost = Math.min(rise, JitMemory.lowestInUse(inUse + owned + NATIVE_TOLERANCE) - inUse) - owned;
            if (lost >= NATIVE_TOLERANCE) {
                changes.add(unowned(lost));
            }
        }
        long left = Finding.bytes(changes);
        List<String> lines = new ArrayList<>();
        if (moreThreads > 0) {
            lines.add(Words.count(moreThreads, "thread") + " left running" + newThreads(threads));
        }
        if (left >= TOLERANCE) {
            lines.add(Bytes.format(left) + " left behind:");
        }
        return message(lines, changes);
    }

    /** Warms up, runs the block at least so many times, and describes what rose steadily and went on rising. */
    public Optional<String> repeated(int times) {
        int rounds = Math.ceilDiv(times, SEGMENTS);
        run(rounds);
        Map<Resource, Integer> rises = new EnumMap<>(Resource.class);
        Sample last = Sample.take();
        for (int segment = 0; segment < SEGMENTS; segment++) {
            run(rounds);
            Sample next = Sample.take();
            for (Resource resource : Resource.values()) {
                rises.merge(resource, resource.rise(last, next) >= resource.step ? 1 : 0, Integer::sum);
            }
            last = next;
        }
        rises.values().removeIf(count -> count < SEGMENTS / 2);
        return rises.isEmpty() ? Optional.empty() : confirm(rises.keySet(), rounds, true);
    }

    /** A cache may have been filling until now, so the verdict and the holders come from further segments alone. */
    private Optional<String> confirm(Set<Resource> suspects, int rounds, boolean mayRetry) {
        Analysis before = survey();
        if (suspects.contains(Resource.NATIVE)) {
            JitMemory.awaitRelease();
        }
        List<Long> threads = threadIds();
        Map<Resource, Integer> scores = new EnumMap<>(Resource.class);
        suspects.forEach(resource -> scores.put(resource, 0));
        Sample first = Sample.take();
        Sample last = first;
        int segments = 0;
        for (; segments < 2 * SEGMENTS && scores.values().stream().anyMatch(score -> score < DECISIVE); segments++) {
            run(rounds);
            Sample previous = last;
            Sample next = Sample.take();
            scores.replaceAll((resource, score) -> score + (resource.rise(previous, next) >= resource.step ? 1 : -2));
            scores.values().removeIf(score -> score <= -DECISIVE);
            last = next;
        }
        scores.values().removeIf(score -> score < DECISIVE);
        Map<Resource, Long> grown = new EnumMap<>(Resource.class);
        for (Resource resource : scores.keySet()) {
            long least = segments * resource.step;
            long rise = resource == Resource.NATIVE
                    ? JitMemory.lowestInUse(first.cHeap() + least) - first.cHeap()
                    : resource.rise(first, last);
            if (rise >= least) {
                grown.put(resource, rise);
            }
        }
        if (grown.isEmpty() && !scores.isEmpty() && mayRetry) {
            // On a busy machine the compiler may have had memory at the first sample, whose release has hidden the
            // rise.
            return confirm(scores.keySet(), rounds, false);
        }
        return grown.isEmpty() ? Optional.empty() : describe(grown, segments * rounds, before, threads);
    }

    private Optional<String> describe(Map<Resource, Long> grown, int rounds, Analysis before, List<Long> threads) {
        List<String> lines =
                new ArrayList<>(List.of("A steady rise. In the last " + Words.count(rounds, "round") + ":"));
        grown.forEach((resource, rise) ->
                lines.add(resource.describe(rise, rounds) + (resource == Resource.THREADS ? newThreads(threads) : "")));
        List<Finding> changes = new ArrayList<>(changes(before, Resource.HEAP.step));
        changes.removeIf(change -> change.bytes() < 0);
        long rise = grown.getOrDefault(Resource.NATIVE, 0L);
        long lost = rise - inCHeap(changes);
        // The JVM has native memory of its own for each thread and loader.
        if (rise > 0
                && lost > rise / 2
                && !grown.containsKey(Resource.THREADS)
                && !grown.containsKey(Resource.LOADERS)) {
            changes.add(unowned(lost));
        }
        return message(lines, changes);
    }

    private void run(int rounds) {
        for (int round = 0; round < rounds; round++) {
            block.run();
        }
    }

    private Analysis survey() {
        return ProgramSurvey.run(Map.of(ProgramSurvey.BLOCK, block), Scope.OUTLINE);
    }

    /** A survey's own figure for native memory with no holder includes the compiler's, so it is left out. */
    private List<Finding> changes(Analysis before, long least) {
        return Difference.between(before, survey(), least).others().stream()
                .filter(change ->
                        change.kind() != MemoryKind.NATIVE || !change.paths().isEmpty())
                .toList();
    }

    private static long inCHeap(List<Finding> changes) {
        return Finding.bytes(changes.stream()
                .filter(change -> EnumSet.of(MemoryKind.DIRECT_BUFFER, MemoryKind.ARENA, MemoryKind.NATIVE)
                        .contains(change.kind()))
                .toList());
    }

    private static Finding unowned(long bytes) {
        return Finding.unheld(MemoryKind.NATIVE, bytes, List.of(), "", List.of());
    }

    private static List<Long> threadIds() {
        return Sample.programThreads().stream().map(Thread::threadId).toList();
    }

    private static String newThreads(List<Long> old) {
        List<String> names = Sample.programThreads().stream()
                .filter(thread -> !old.contains(thread.threadId()))
                .map(thread -> '"' + PlainText.line(thread.getName()) + '"')
                .toList();
        return names.isEmpty() ? "" : " (" + Words.some(names, 3) + ")";
    }

    private static Optional<String> message(List<String> lines, List<Finding> changes) {
        return lines.isEmpty()
                ? Optional.empty()
                : Optional.of((String.join("\n", lines) + "\n" + TextRenderer.text(DifferenceView.changes(changes)))
                        .stripTrailing());
    }
}
