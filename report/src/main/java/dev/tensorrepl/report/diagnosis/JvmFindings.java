package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.offheap.JvmMemory;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.Fixer.After;
import dev.tensorrepl.report.diagnosis.NativeSizes.Size;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.Timer;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Groups the threads, their I/O buffers and the class loaders that are held alike, and finds their fixes. */
final class JvmFindings {
    /** Any program has a few threads, so fewer than these are expected. */
    private static final int MANY_THREADS = 32;
    /** A few threads, and the I/O buffers of the JVM's own threads, are no news below this. */
    private static final long NOTABLE_IF_EXPECTED = 16 * Bytes.MIB;

    private static final long BUFFER_LIMIT = 256 * Bytes.KIB;

    /** The pattern is that of each block's first path. */
    private record Likeness(NativeBlock.Sort sort, PathPattern pattern) {}

    private final Holders holders;
    private final ObjectGraph graph;
    private final Fixer fixer;
    private final Map<Long, List<Hold>> holds = new HashMap<>();
    private final Map<Node, Boolean> selfEnding = new HashMap<>();
    private final Map<Likeness, List<Size>> groups = new LinkedHashMap<>();

    JvmFindings(Holders holders, Stream<Size> sizes, Fixer fixer) {
        this.holders = holders;
        this.graph = holders.graph;
        this.fixer = fixer;
        sizes.forEach(size -> {
            List<Hold> found = holdsOn(size.block());
            if (!found.isEmpty()) {
                holds.put(size.block().id, found);
                Likeness like =
                        new Likeness(size.block().sort, found.getFirst().path().pattern());
                groups.computeIfAbsent(like, _ -> new ArrayList<>()).add(size);
            }
        });
    }

    static boolean covers(Size size) {
        return size.block().sort.lifetime() == NativeBlock.Lifetime.THREAD
                || size.block().sort.equals(JvmMemory.LOADER);
    }

    Stream<ProcessReport.Piece> pieces() {
        return groups.values().stream()
                .map(sizes -> new ProcessReport.Piece(
                        MemoryKind.of(sizes.getFirst().block()),
                        bytes(sizes),
                        roots(sizes),
                        sizes.stream()
                                .map(size -> holds(size).getFirst().path())
                                .toList(),
                        false,
                        isUsual(sizes)));
    }

    Stream<Candidate> candidates() {
        return groups.values().stream().map(sizes -> {
            boolean minor = isUsual(sizes) || bytes(sizes) < Candidate.NOTABLE;
            return new Candidate(bytes(sizes), minor, false, withFixes -> entry(sizes, minor, withFixes));
        });
    }

    /**
     * A thread's name comes last, so it leads only where nothing else has the thread. It is left out for a thread that
     * ends once its executor is dropped. A class's static fields go with its loader, so they do not hold that.
     */
    private List<Hold> holdsOn(NativeBlock block) {
        List<Hold> all = holders.holdings.of(block.id);
        if (block.sort.equals(JvmMemory.LOADER)) {
            // Each object of a loader's classes keeps it, so only the nearest to each root is named.
            Set<Root> seen = new HashSet<>();
            return all.stream()
                    .filter(hold -> !graph.isUnloadable(hold.root()) && seen.add(hold.root()))
                    .toList();
        }
        boolean endsWhenDropped =
                all.size() > 1 && ownerOf(block).filter(this::endsWhenCollected).isPresent();
        return all.stream()
                .filter(hold -> hold.root().kind() != Root.Kind.THREAD && !(endsWhenDropped && isByName(hold)))
                .sorted(Comparator.comparing(JvmFindings::isByName))
                .toList();
    }

    private Finding entry(List<Size> sizes, boolean minor, boolean withFixes) {
        NativeBlock first = sizes.getFirst().block();
        String count = Words.count(sizes.size(), first.sort.noun());
        boolean named = isByName(holds(sizes.getFirst()).getFirst());
        List<ReferencePath> paths = sizes.stream()
                .flatMap(size -> holds(size).stream())
                .filter(hold -> named || !isByName(hold))
                .map(Hold::path)
                .toList();
        String remark;
        Supplier<Stream<Optional<Fix>>> fixes;
        if (first.sort.equals(JvmMemory.THREAD)) {
            remark = count + ", an estimate of resident stacks and the JVM's data";
            fixes = () -> Stream.of(shutDown(sizes).or(() -> adviseEnding(sizes)));
        } else if (first.sort.equals(JvmMemory.BUFFER_CACHE)) {
            remark = "the cached I/O buffers of " + count;
            fixes = () -> Stream.of(limitBuffers(sizes), shutDown(sizes));
        } else {
            remark = "the metaspace of " + count;
            List<PathPattern> patterns =
                    paths.stream().map(ReferencePath::pattern).distinct().toList();
            fixes = () -> Stream.of(fixer.letGo(patterns, List.of(), Fix.Loss.DATA, after -> freed(sizes, after)));
        }
        return new Finding(
                MemoryKind.of(first),
                bytes(sizes),
                sizes.stream().mapToLong(Size::resident).sum(),
                PathMerger.merge(paths.stream()),
                roots(sizes),
                remark,
                List.of(),
                withFixes && !graph.isPartial()
                        ? fixes.get().flatMap(Optional::stream).toList()
                        : List.of(),
                minor);
    }

    private Optional<Fix> shutDown(List<Size> sizes) {
        FixSimulation simulation = fixer.start();
        List<Node> owners = sizes.stream()
                .flatMap(size -> ownerOf(size.block()).stream())
                .distinct()
                .toList();
        Set<Node> ended = JdkCall.write(ExecutorService.class, "shutdown", owners, roots(sizes), simulation);
        ended.addAll(JdkCall.write(Timer.class, "cancel", owners, roots(sizes), simulation));
        // A thread's stack and its buffers go together.
        groups.values().stream()
                .flatMap(List::stream)
                .map(Size::block)
                .filter(block -> block.sort.lifetime() == NativeBlock.Lifetime.THREAD
                        && ownerOf(block).filter(ended::contains).isPresent())
                .forEach(block -> simulation.closed.add(nodeOf(block)));
        return fixer.ifItFrees(simulation, Fix.Loss.THREADS, after -> freed(sizes, after))
                .map(fix -> fix.withNote("their tasks finish first"));
    }

    private Optional<Fix> adviseEnding(List<Size> sizes) {
        int owner = ownerOf(sizes.getFirst().block()).map(node -> node.object).orElse(Heap.NULL);
        FixSimulation simulation = fixer.start();
        if (owner != Heap.NULL && !graph.heap().classOf(owner).isA(Thread.class)) {
            simulation.advice.add("call shutdown() on each executor once its work is done");
        } else if (owner == Heap.NULL || graph.jdk().threads.isRunByJdk(owner)) {
            simulation.advice.add("close or cancel what started each thread");
        } else {
            simulation.advice.add("make each thread's task return");
        }
        sizes.forEach(size -> simulation.closed.add(nodeOf(size.block())));
        return fixer.ifItFrees(simulation, Fix.Loss.THREADS, after -> freed(sizes, after));
    }

    /** The JDK reads the limit only once, so no statement can set it. */
    private static Optional<Fix> limitBuffers(List<Size> sizes) {
        long bytes = sizes.stream()
                .flatMap(size -> size.block().ranges.stream())
                .mapToLong(AddressRange::size)
                .filter(size -> size > BUFFER_LIMIT)
                .sum();
        String advice = "start the JVM with -Djdk.nio.maxCachedBufferSize=" + BUFFER_LIMIT;
        long returns = Math.min(bytes, sizes.stream().mapToLong(Size::resident).sum());
        return Optional.of(Fix.keepingData(List.of(), List.of(advice), bytes, returns, false))
                .filter(_ -> bytes > 0);
    }

    /** Returns the pool or the thread that has a block. The JVM's own threads have none in the graph. */
    private Optional<Node> ownerOf(NativeBlock block) {
        return nodeOf(block).edgesIn().stream()
                .map(edge -> edge.source)
                .filter(node -> node.object != Heap.NULL)
                .findFirst();
    }

    private boolean endsWhenCollected(Node owner) {
        return selfEnding.computeIfAbsent(
                owner,
                _ -> JdkCall.withWrappers(owner, graph).stream()
                        .anyMatch(node -> graph.jdk().threads.endsWhenCollected(node.object)));
    }

    private Node nodeOf(NativeBlock block) {
        return requireNonNull(graph.target(block.id));
    }

    private List<Hold> holds(Size size) {
        return requireNonNull(holds.get(size.block().id));
    }

    private Set<Root> roots(List<Size> sizes) {
        return sizes.stream()
                .flatMap(size -> holds(size).stream())
                .map(Hold::root)
                .collect(toCollection(LinkedHashSet::new));
    }

    private static boolean isByName(Hold hold) {
        return hold.root().kind() == Root.Kind.THREAD_NAME;
    }

    private boolean isUsual(List<Size> sizes) {
        NativeBlock first = sizes.getFirst().block();
        boolean expected = first.sort.equals(JvmMemory.THREAD)
                ? sizes.size() < MANY_THREADS
                : first.sort.equals(JvmMemory.BUFFER_CACHE) && ownerOf(first).isEmpty();
        return expected && bytes(sizes) < NOTABLE_IF_EXPECTED;
    }

    private static double freed(List<Size> sizes, After after) {
        return (double) bytes(
                        sizes.stream().filter(size -> after.frees(size.block())).toList())
                / bytes(sizes);
    }

    private static long bytes(List<Size> sizes) {
        return sizes.stream().mapToLong(Size::bytes).sum();
    }
}
