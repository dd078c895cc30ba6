package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Fills a graph from the roots, going to the dearer ones only when it has to. */
public final class HolderSearch {
    /** How far to look. */
    public enum Effort {
        /** At the model's roots, the user's static fields, threads' tasks and the stacks of paused threads. */
        QUICK,
        /** Further, while some target has no holder. The other threads' stacks take a heap dump. */
        ONE_HOLDER,
        /** Also at the stack of every thread that is in the user's code. */
        EVERY_HOLDER
    }

    /**
     * What to look for besides the model's targets.
     *
     * @param process whether to weigh all Java objects, and to find native memory
     * @param jdkStatics whether the JDK's static fields are roots from the start, which takes a while
     * @param focus an object whose share is to be told apart
     */
    public record Extent(
            boolean process, boolean jdkStatics, @Nullable Object focus) {
        public static final Extent TARGETS = new Extent(false, false, null);
    }

    /**
     * What a search found.
     *
     * @param dropped the wanted targets that died during the search
     * @param caveats what could not be looked at, in sentences
     * @param weights null unless the whole process was searched
     * @param unread the threads in the user's code whose local variables were not weighed
     */
    public record Result(
            ObjectGraph graph,
            Effort effort,
            Set<Long> dropped,
            List<String> caveats,
            @Nullable HeapWeights weights,
            List<NativeBlock> nativeBlocks,
            List<String> unread) {}

    /** On a heap this large, finding what leads to no target costs less than copying it would. */
    private static final long WORTH_A_CENSUS = 64 * Bytes.MIB;

    private final HeapModel model;
    private final Threads threads;
    private final Roots roots;
    private final @Nullable Census census;
    private final OffHeap offHeap = new OffHeap();
    private final ObjectGraph graph;
    private final List<String> caveats = new ArrayList<>();

    private HolderSearch(HeapModel model, Extent extent, Consumer<Roots> addRoots) {
        this.model = model;
        this.threads = new Threads(model);
        this.roots = new Roots(model, threads);
        addRoots.accept(roots);
        IdentityHashMap<Object, List<Threads.LocalValue>> locals = threads.localValues();
        boolean large =
                Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() > WORTH_A_CENSUS;
        this.census = extent.process || (large && !roots.starts.isEmpty())
                ? roots.takeCensus(locals, extent.process, extent.focus)
                : null;
        this.graph = new ObjectGraph(model, locals, census, extent.process ? offHeap : null);
        roots.addTo(graph);
        Optional.ofNullable(extent.focus).ifPresent(graph::addUnrooted);
    }

    public static Result run(
            HeapModel model, ThreadPause pause, Set<Long> wanted, Supplier<Set<Long>> survivors, Effort effort) {
        return run(model, pause, wanted, survivors, effort, Extent.TARGETS);
    }

    /**
     * Looks for the holders of some targets, which were alive a moment ago.
     *
     * @param survivors collects garbage, and gives the targets that are still alive
     */
    public static Result run(
            HeapModel model,
            ThreadPause pause,
            Set<Long> wanted,
            Supplier<Set<Long>> survivors,
            Effort effort,
            Extent extent) {
        Consumer<Roots> usual = roots -> {
            if (extent.process || !wanted.isEmpty()) {
                roots.addUsual(pause);
            }
            if (extent.jdkStatics) {
                roots.addStatics(Origin::isJdk);
            }
        };
        HolderSearch search = new HolderSearch(model, extent, usual);
        Set<Long> dropped = new HashSet<>();
        if (effort != Effort.QUICK && !search.reaches(wanted) && !search.graph.isPartial()) {
            // A thread that was not paused may have dropped them, or moved them to where the search had been already.
            search = new HolderSearch(model, extent, usual);
            dropped.addAll(wanted);
            dropped.removeAll(survivors.get());
            ObjectGraph graph = search.graph;
            dropped.removeIf(id -> graph.target(id) != null);
        }
        if (search.graph.isPartial()) {
            search.caveats.add("This report is partial: the Java heap is too full to look for every holder.");
        } else if (effort != Effort.QUICK && !wanted.isEmpty()) {
            search.lookFurther(
                    wanted.stream().filter(id -> !dropped.contains(id)).toList(), effort, extent);
        }
        return search.result(effort, dropped, extent);
    }

    /** The targets that one value keeps alive. */
    public static Set<Long> targetsOf(@Nullable Object value, HeapModel model) {
        ObjectGraph graph =
                new HolderSearch(model, Extent.TARGETS, roots -> roots.add(new Root(Root.Kind.NAMED, ""), value)).graph;
        graph.prune();
        return graph.reachable(_ -> true);
    }

    /**
     * A thread keeps the value of a collected thread-local until it happens to tidy up, though no code can read it.
     * This clears those values, and returns whether there were any.
     */
    public static boolean clearOrphanedThreadLocals(HeapModel model) {
        return new Threads(model).clearOrphanedValues();
    }

    private boolean reaches(Collection<Long> wanted) {
        return wanted.stream().allMatch(id -> graph.target(id) != null);
    }

    private Result result(Effort effort, Set<Long> dropped, Extent extent) {
        graph.prune();
        HeapWeights weights = extent.process ? new HeapWeights(requireNonNull(census), graph) : null;
        List<String> unread = !extent.process
                ? List.of()
                : roots.unread.stream()
                        .filter(threads::isBusy)
                        .map(Threads::name)
                        .toList();
        return new Result(graph, effort, dropped, List.copyOf(caveats), weights, List.copyOf(offHeap.blocks()), unread);
    }

    private void lookFurther(List<Long> wanted, Effort effort, Extent extent) {
        if (effort == Effort.EVERY_HOLDER || !reaches(wanted)) {
            addFromDump(roots.unread.stream().filter(threads::isBusy).toList(), false);
        }
        if (!reaches(wanted)) {
            graph.enterPlumbing();
            new Roots(model, threads)
                    .addStatics(type -> !threads.isUsers(type) && !(extent.jdkStatics && Origin.isJdk(type)))
                    .addTo(graph);
        }
        if (!reaches(wanted) && caveats.isEmpty()) {
            addFromDump(
                    roots.unread.stream()
                            .filter(thread -> !threads.isBusy(thread))
                            .toList(),
                    true);
        }
    }

    private void addFromDump(List<Thread> chosen, boolean withNativeCode) {
        Set<Long> ids = new HashSet<>(withNativeCode ? Set.of(HeapDump.NATIVE) : Set.of());
        chosen.forEach(thread -> ids.add(thread.threadId()));
        if (ids.isEmpty() || model.targetIdField().isEmpty()) {
            return;
        }
        Map<Long, Set<Long>> held;
        try {
            held = HeapDump.targetsByThread(ids, model);
        } catch (IOException e) {
            caveats.add("The stacks of running threads were not read, since a heap dump failed: " + e.getMessage());
            return;
        }
        graph.prune();
        for (Thread thread : chosen) {
            Set<Long> targets = new HashSet<>(held.getOrDefault(thread.threadId(), Set.of()));
            targets.removeAll(graph.reachable(root -> root.equals(roots.ofTasks.get(thread.threadId()))));
            Root root = roots.ofStack(thread, "a local variable", threads.usersFrame(thread));
            targets.forEach(id -> graph.addDirectHold(root, id));
        }
        Root nativeCode = new Root(Root.Kind.OTHER, "native code");
        held.getOrDefault(HeapDump.NATIVE, Set.of()).forEach(id -> graph.addDirectHold(nativeCode, id));
    }
}
