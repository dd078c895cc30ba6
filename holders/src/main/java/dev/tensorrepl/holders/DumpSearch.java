package dev.tensorrepl.holders;

import static java.util.Comparator.comparing;

import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.holders.dump.SpanningTree;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.heap.HeapThread;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.offheap.OffHeap;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Searches the whole dump of another program. Of its thousands of roots it names those that keep something. */
public final class DumpSearch {
    /** Each named root costs a search for its paths. This many of the program's own are named however little they keep. */
    private static final int MAX_SMALL_ROOTS = 200;

    /**
     * The thread that ran out of memory.
     *
     * @param stack its calls, the innermost first
     */
    public record Failure(String thread, List<StackTraceElement> stack) {}

    private final DumpedHeap heap;
    private final JdkLayout jdk;
    private final DumpedProgram program;
    private final SpanningTree tree;
    private final Roots roots;
    private final List<Integer> deadOwners = new ArrayList<>();
    private long deadBytes;
    private long fillerBytes;

    public DumpSearch(DumpedHeap heap, Progress progress) {
        this.heap = heap;
        this.jdk = JdkLayout.of(heap);
        this.program = new DumpedProgram(heap, jdk, progress);
        this.roots = new Roots(jdk, program, new Threads(heap, program));
        OffHeap offHeap = new OffHeap(jdk, roots.threads::isUsers, program::checkInterrupt);
        this.tree = new SpanningTree(heap, jdk, offHeap::knows, progress);
        roots.guide = tree;
        addRoots();
        BitSet cleaned = new BitSet();
        heap.classes().stream()
                .filter(type -> type.isJdk && offHeap.knows(type))
                .forEach(type -> cleaned.set(type.index));
        tree.dead().forEach(object -> {
            if (heap.isFiller(object) && tree.isLive(object - 1)) {
                fillerBytes += heap.shallowSize(object);
            } else {
                deadBytes += heap.shallowSize(object);
            }
            if (cleaned.get(heap.classOf(object).index)) {
                deadOwners.add(object);
            }
        });
        roots.passing.put(new Root(Root.Kind.GARBAGE, "garbage"), deadOwners);
    }

    /** Finds all holders, and tells apart what lies at a path if that is a static field with more fields after it. */
    public HolderSearch.Result run(String path) {
        HolderSearch search = new HolderSearch(roots, true, objectAt(path));
        return search.result(HolderSearch.Effort.EVERY_HOLDER, Set.of(), search.unclosable());
    }

    public DumpedProgram program() {
        return program;
    }

    /** No collection frees the filler of a live array, so it counts too, as in the JVM's own histogram. */
    public long liveBytes() {
        return tree.liveBytes() + fillerBytes;
    }

    public long liveObjects() {
        return tree.liveObjects();
    }

    public long deadBytes() {
        return deadBytes;
    }

    /** Returns the version of Java, such as {@code 17.0.2}, or nothing. */
    public String javaVersion() {
        return Optional.ofNullable(jdk.systemProperty("java.version"))
                .filter(text -> text.matches("\\d[\\w.+-]{0,30}"))
                .orElse("");
    }

    /** In the dump that HotSpot writes for an {@link OutOfMemoryError}, that thread's first frame is the error's constructor. */
    public Optional<Failure> failure() {
        for (HeapThread thread : heap.threads()) {
            List<StackTraceElement> stack =
                    thread.frames().get().stream().map(HeapThread.Frame::place).toList();
            if (!stack.isEmpty() && stack.getFirst().getClassName().equals(OutOfMemoryError.class.getName())) {
                return Optional.of(new Failure(Threads.name(thread), stack.subList(1, stack.size())));
            }
        }
        return Optional.empty();
    }

    private void addRoots() {
        Map<List<Object>, Root> shared = new HashMap<>();
        int small = 0;
        int finalizerQueue = jdk.threads.finalizerQueue();
        List<SpanningTree.Start> starts =
                tree.starts().stream().sorted(comparing(start -> !isOwn(start))).toList();
        for (SpanningTree.Start start : starts) {
            HeapField field = start.field();
            HeapThread thread = start.thread();
            StackTraceElement frame = start.frame();
            if (thread != null && frame == null && jdk.threads.isFinalizer(start.value())) {
                roots.addFinalizerQueue(thread);
            }
            if (start.value() == finalizerQueue) {
                continue;
            }
            boolean nameless = field != null && (field.owner.isHidden() || field.name.endsWith("$VALUES"));
            if (nameless
                    || !(tree.matters(start.value())
                            || (isOwn(start) && mayHold(start.value()) && small++ < MAX_SMALL_ROOTS))) {
                tree.leaveUnnamed(start.value());
            } else if (field != null) {
                roots.add(shared.computeIfAbsent(List.of(field), _ -> roots.ofField(field)), start.value());
            } else if (thread != null && frame == null) {
                roots.add(new Root(Threads.name(thread), "", roots.controlOf(thread)), start.value());
            } else {
                Root root = thread == null || frame == null
                        ? shared.computeIfAbsent(List.of(), _ -> new Root(Root.Kind.OTHER, "the JVM or native code"))
                        : shared.computeIfAbsent(
                                List.of(thread.object(), frame),
                                _ -> new Root(
                                        Threads.name(thread),
                                        "a local variable in " + program.locate(frame),
                                        Root.Control.PROGRAM));
                roots.starts.add(new Roots.Start(root, start.value(), true));
            }
        }
    }

    private boolean isOwn(SpanningTree.Start start) {
        HeapField field = start.field();
        return field != null && field.isStatic && program.isEditable(field.owner);
    }

    private boolean mayHold(int value) {
        HeapClass type = heap.classOf(value);
        return !type.isA(String.class)
                && !type.isA(Enum.class)
                && (type.isObjectArray || !jdk.strongFields(type).isEmpty());
    }

    /** The class may be named with its package or without. */
    private int objectAt(String path) {
        for (SpanningTree.Start start : path.isEmpty() ? List.<SpanningTree.Start>of() : tree.starts()) {
            HeapField field = start.field();
            if (field != null && field.isStatic && path.contains(field.name)) {
                for (String name :
                        List.of(roots.ofField(field).name(), field.toString().replace('$', '.'))) {
                    if (path.equals(name) || path.startsWith(name + ".")) {
                        return path.equals(name)
                                ? start.value()
                                : heap.follow(start.value(), path.substring(name.length() + 1));
                    }
                }
            }
        }
        return Heap.NULL;
    }
}
