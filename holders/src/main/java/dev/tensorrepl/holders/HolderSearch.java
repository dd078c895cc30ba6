package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.census.Census;
import dev.tensorrepl.holders.census.Guide;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.offheap.JvmMemory;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.NativeHandle;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One search of a heap from its roots. For this JVM's heap, which changes meanwhile, use {@link LiveSearch}. */
public final class HolderSearch {
    /** How far to look. */
    public enum Effort {
        /** Looks at the model's roots, the user's static fields, threads' tasks and the stacks of paused threads. */
        QUICK,
        /** Looks further, while some target has no holder. The other threads' stacks take a heap dump. */
        ONE_HOLDER,
        /** Also looks at the stack of every thread that is in the user's code. */
        EVERY_HOLDER
    }

    /**
     * What a search found.
     *
     * @param dropped the wanted targets that died during the search
     * @param caveats what could not be looked at, in sentences
     * @param retainedSizes null unless the whole process was searched
     * @param lost the native blocks that only a call can free, and that surely have no object left to call it on
     * @param unread the threads in the user's code whose local variables were not weighed
     * @param focus the object that the search was asked to tell apart, if any
     */
    public record Result(
            ObjectGraph graph,
            Effort effort,
            Set<Long> dropped,
            List<String> caveats,
            @Nullable RetainedSizes retainedSizes,
            List<NativeBlock> nativeBlocks,
            Set<Long> lost,
            List<String> unread,
            int focus) {

        /** Returns the caveats, with what could not be read of the heap so far, which naming the paths may add to. */
        @Override
        public List<String> caveats() {
            return Stream.of(caveats, graph.jdk().notes(), graph.heap().caveats())
                    .flatMap(List::stream)
                    .toList();
        }
    }

    /** On a heap this large, finding what leads to no target costs less than copying it would. */
    private static final long WORTH_A_CENSUS = 64 * Bytes.MIB;

    final Roots roots;
    final ObjectGraph graph;
    final List<String> caveats = new ArrayList<>();

    private final @Nullable OffHeap offHeap;
    private final @Nullable JvmMemory jvm;
    private final @Nullable Census census;
    private final int focus;

    /** @param process whether to weigh all Java objects, and to find native memory */
    HolderSearch(Roots roots, boolean process, int focus) {
        this.roots = roots;
        this.focus = focus;
        this.offHeap = process ? new OffHeap(roots.jdk, roots.threads::isUsers, roots.model::checkInterrupt) : null;
        this.jvm = offHeap == null ? null : new JvmMemory(roots.jdk, offHeap, roots.threads::isUsers);
        Map<NativeBlock, Root> ofThreads = jvm == null ? Map.of() : roots.threads.blocks(jvm);
        Map<Integer, List<Threads.LocalValue>> locals = roots.threads.localValues(roots.jdk);
        boolean large = roots.jdk.heap.usedBytes() > WORTH_A_CENSUS && !roots.starts.isEmpty();
        this.census = process || large ? takeCensus(locals) : null;
        this.graph = new ObjectGraph(roots.jdk, roots.model, locals, census, offHeap, jvm);
        roots.addTo(graph);
        ofThreads.forEach((block, name) -> graph.addThreadBlock(name, block.id));
        graph.addUnrooted(focus);
    }

    /**
     * Finds the holders of all targets, Java objects and native blocks in a heap that does not change.
     *
     * @param named the values of roots besides static fields, system properties and threads
     */
    public static Result run(Heap heap, HeapModel model, Map<Root, Integer> named) {
        Roots roots = new Roots(heap, model);
        named.forEach(roots::add);
        HolderSearch search = new HolderSearch(roots.addUsual(), true, Heap.NULL);
        return search.result(Effort.EVERY_HOLDER, Set.of(), search.unclosable());
    }

    /** Returns the blocks that only a call frees, where the search has met no object to call it on. */
    List<NativeBlock> unclosable() {
        return blocks().stream()
                .filter(block -> block.sort.lifetime() == NativeBlock.Lifetime.CLOSED && !block.isTraced)
                .filter(block -> Stream.ofNullable(graph.target(block.id))
                        .flatMap(node -> node.edgesIn().stream())
                        .noneMatch(edge -> edge.source.summary instanceof NativeHandle handle
                                && !handle.call().isEmpty()))
                .toList();
    }

    List<String> unreadThreads() {
        return roots.unread.stream()
                .filter(roots.threads::isBusy)
                .map(Threads::name)
                .toList();
    }

    Result result(Effort effort, Set<Long> dropped, List<NativeBlock> lost) {
        graph.prune();
        if (offHeap != null) {
            offHeap.measure();
        }
        RetainedSizes sizes = offHeap == null ? null : new RetainedSizes(requireNonNull(census), graph);
        if (graph.isPartial()) {
            caveats.add("This report is partial: the Java heap is too full to look for every holder.");
        }
        return new Result(
                graph,
                effort,
                dropped,
                List.copyOf(caveats),
                sizes,
                blocks(),
                lost.stream().map(block -> block.id).collect(toSet()),
                offHeap == null ? List.of() : unreadThreads(),
                focus);
    }

    private List<NativeBlock> blocks() {
        return offHeap == null ? List.of() : List.copyOf(offHeap.blocks());
    }

    private Census takeCensus(Map<Integer, List<Threads.LocalValue>> threadLocals) {
        List<Integer> named = new ArrayList<>();
        List<Integer> others = new ArrayList<>();
        for (Roots.Start start : roots.starts) {
            (start.root().isVariable() || start.root().kind() == Root.Kind.NAMED ? named : others).add(start.value());
        }
        if (focus != Heap.NULL) {
            named.add(focus);
        }
        return Census.take(roots.jdk, named, others, new Census.Rules() {
            @Override
            public boolean skips(HeapClass type) {
                return ObjectGraph.isPassedOver(type, roots.model, false);
            }

            @Override
            public boolean mayBeTarget(HeapClass type) {
                return roots.model.mayBeTarget(type) || (offHeap != null && offHeap.knows(type));
            }

            @Override
            public boolean isTarget(int object) {
                HeapClass type = roots.jdk.heap.classOf(object);
                return roots.model.mayBeTarget(type)
                        || (offHeap != null && offHeap.knows(type) && offHeap.claimOf(object) != null);
            }

            @Override
            public boolean mayUseJvmMemory(HeapClass type) {
                return jvm != null && jvm.mayBeUsedBy(type);
            }

            @Override
            public boolean usesJvmMemory(int object) {
                return jvm != null && jvm.isUsedBy(object);
            }

            @Override
            public @Nullable Guide guide() {
                return roots.guide;
            }

            @Override
            public List<Integer> valuesOf(int threadLocal) {
                return threadLocals.getOrDefault(threadLocal, List.of()).stream()
                        .map(Threads.LocalValue::value)
                        .toList();
            }

            @Override
            public void checkInterrupt() {
                roots.model.checkInterrupt();
            }
        });
    }
}
