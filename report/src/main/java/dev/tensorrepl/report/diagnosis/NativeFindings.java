package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.holders.offheap.NativeHandle;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.Fixer.After;
import dev.tensorrepl.report.diagnosis.NativeSizes.Size;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Groups native blocks that are held alike, and finds their fixes. */
final class NativeFindings {
    private record Likeness(
            NativeBlock.Sort sort,
            Set<Root> roots,
            @Nullable PathPattern pattern) {}

    private final Holders holders;
    private final Fixer fixer;
    private final Map<Likeness, List<Size>> groups = new LinkedHashMap<>();

    NativeFindings(Holders holders, Stream<Size> sizes, Fixer fixer) {
        this.holders = holders;
        this.fixer = fixer;
        sizes.forEach(size -> {
            List<Hold> holds = holders.holdings.of(size.block().id);
            if (!holds.isEmpty()) {
                boolean pool = size.block().sort.lifetime() == Lifetime.POOL;
                Set<Root> roots = holds.stream().map(Hold::root).collect(toCollection(LinkedHashSet::new));
                Likeness likeness = new Likeness(
                        size.block().sort,
                        roots,
                        pool ? null : holds.getFirst().path().pattern());
                groups.computeIfAbsent(likeness, _ -> new ArrayList<>()).add(size);
            }
        });
    }

    Stream<ProcessReport.Piece> pieces() {
        return groups.entrySet().stream()
                .map(group -> new ProcessReport.Piece(
                        MemoryKind.of(group.getValue().getFirst().block()),
                        bytes(group.getValue()),
                        group.getKey().roots,
                        group.getValue().stream()
                                .map(size -> holders.holdings
                                        .of(size.block().id)
                                        .getFirst()
                                        .path())
                                .toList(),
                        group.getKey().sort.lifetime() == Lifetime.CLOSED,
                        false));
    }

    Stream<Candidate> candidates() {
        return groups.entrySet().stream().map(group -> {
            long bytes = bytes(group.getValue());
            boolean minor = bytes < Candidate.NOTABLE;
            return new Candidate(bytes, minor, withFixes -> entry(group.getKey(), group.getValue(), minor, withFixes));
        });
    }

    private Finding entry(Likeness like, List<Size> sizes, boolean minor, boolean withFixes) {
        List<Hold> holds = sizes.stream()
                .flatMap(size -> holders.holdings.of(size.block().id).stream())
                .toList();
        List<NativeHandle> handles = holds.stream()
                .flatMap(hold -> Stream.ofNullable((NativeHandle) hold.summary()))
                .toList();
        Optional<NativeHandle> closable =
                handles.stream().filter(handle -> !handle.call().isEmpty()).findFirst();
        long bytes = bytes(sizes);
        long resident = sizes.stream().mapToLong(Size::resident).sum();
        long seen = handles.stream()
                .mapToLong(handle -> Math.min(handle.seen(), bytes))
                .reduce(0, (a, b) -> Math.min(bytes, a + b));
        boolean pinned = !handles.isEmpty() && seen < bytes / 2 && like.sort.kind() != NativeBlock.Kind.ARENA;
        List<String> paths = PathMerger.merge(holds.stream().map(Hold::path));
        List<String> remarks = new ArrayList<>(List.of(Words.count(sizes.size(), like.sort.noun())));
        if (pinned) {
            remarks.add("kept whole by " + (handles.size() == 1 ? "a slice of " : "slices of ") + Bytes.format(seen));
        }
        if (like.sort.lifetime() == Lifetime.POOL) {
            remarks.add("free for reuse, or in buffers that were dropped unreleased");
            paths = List.of(holds.getFirst().root().name());
        } else if (like.sort.lifetime() == Lifetime.CLOSED && closable.isEmpty()) {
            remarks.add(withoutArena(sizes));
        }
        like.roots.stream()
                .map(Root::remark)
                .filter(remark -> !remark.isEmpty())
                .distinct()
                .forEach(remarks::add);
        List<Fix> fixes =
                withFixes && !holders.graph.isPartial() ? fixes(like, sizes, holds, closable, pinned) : List.of();
        return new Finding(
                MemoryKind.of(sizes.getFirst().block()),
                bytes,
                resident,
                paths,
                like.roots,
                String.join(", ", remarks),
                List.of(),
                fixes,
                minor);
    }

    /** A running thread can hide an Arena from the search, so only one that is surely gone is called lost. */
    private String withoutArena(List<Size> sizes) {
        List<String> threads = holders.search.unread();
        if (sizes.stream().allMatch(size -> holders.search.lost().contains(size.block().id))) {
            return "lost until exit, since its Arena was dropped unclosed";
        }
        return "whose Arena was not found"
                + (threads.isEmpty() ? "" : ", and may be in use by " + Words.some(threads, 3));
    }

    private List<Fix> fixes(
            Likeness like, List<Size> sizes, List<Hold> holds, Optional<NativeHandle> closable, boolean pinned) {
        Set<Long> ids = sizes.stream().map(size -> size.block().id).collect(toSet());
        ToDoubleFunction<After> freed = after -> sizes.stream().allMatch(size -> after.frees(size.block())) ? 1 : 0;
        if (closable.isPresent()) {
            return rewrite(Remedy.CLOSE, ids, like, freed).or(() -> adviseClosing(closable.get(), ids, freed)).stream()
                    .toList();
        } else if (like.sort.lifetime() != Lifetime.COLLECTED) {
            return List.of();
        }
        return Stream.of(
                        pinned && like.sort.kind() == NativeBlock.Kind.DIRECT_BUFFER
                                ? rewrite(Remedy.COPY, ids, like, freed)
                                : Optional.<Fix>empty(),
                        fixer.letGo(
                                holds.stream()
                                        .map(hold -> hold.path().pattern())
                                        .distinct()
                                        .toList(),
                                List.of(),
                                Fix.Loss.DATA,
                                freed))
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<Fix> rewrite(Remedy remedy, Set<Long> ids, Likeness like, ToDoubleFunction<After> freed) {
        FixSimulation simulation = fixer.start();
        new FixCodeWriter(remedy, ids, simulation).rewrite(List.copyOf(like.roots));
        return fixer.ifItFrees(simulation, remedy.loss, freed);
    }

    private Optional<Fix> adviseClosing(NativeHandle handle, Set<Long> ids, ToDoubleFunction<After> freed) {
        FixSimulation simulation = fixer.start();
        ids.forEach(id ->
                requireNonNull(holders.graph.target(id)).edgesIn().forEach(edge -> simulation.closed.add(edge.source)));
        boolean retained = simulation.closed.stream().anyMatch(NativeCalls::isRetained);
        simulation.advice.add("call " + handle.method() + " on " + (ids.size() == 1 ? "the " : "each ")
                + handle.apiSimpleName()
                + (retained
                        ? ", once for each reference that it counts"
                        : handle.thread() != 0 ? ", in the thread that made it" : ""));
        return fixer.ifItFrees(simulation, Fix.Loss.DATA, freed);
    }

    private static long bytes(List<Size> sizes) {
        return sizes.stream().mapToLong(Size::bytes).sum();
    }
}
