package dev.tensorrepl.holders.jdk;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.jdk.JdkLayout.Part;
import dev.tensorrepl.holders.live.LiveHeap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds a few of the JDK's objects, and sees whether {@link JdkLayout} reads back what was put into them. */
final class SelfCheck {
    private static final String SAMPLE = "sample \u03c0";

    private static volatile @Nullable Set<Part> ofThisJvm;

    private final JdkLayout jdk;
    private final ToIntFunction<Object> ids;

    private SelfCheck(Heap heap, ToIntFunction<Object> ids) {
        this.jdk = new JdkLayout(heap, Set.of());
        this.ids = ids;
    }

    static Set<Part> failuresOfThisJvm() {
        Set<Part> failures = ofThisJvm;
        if (failures == null) {
            LiveHeap heap = new LiveHeap();
            failures = failures(heap, heap::idOf);
            ofThisJvm = failures;
        }
        return failures;
    }

    /** @param ids gives the id that a new object has in the heap */
    static Set<Part> failures(Heap heap, ToIntFunction<Object> ids) {
        SelfCheck check = new SelfCheck(heap, ids);
        return Stream.of(Part.values()).filter(check::fails).collect(toSet());
    }

    private boolean fails(Part part) {
        try {
            return !passes(part) || !jdk.canRead(part);
        } catch (RuntimeException fieldOfAnotherType) {
            return true;
        }
    }

    private boolean passes(Part part) {
        return switch (part) {
            case REFERENCES -> !keepsSample(new WeakReference<>(SAMPLE)) && keepsSample(new SoftReference<>(SAMPLE));
            case VALUES ->
                SAMPLE.equals(jdk.text(id(SAMPLE), SAMPLE.length()))
                        && Stream.of(-7, 1.5, part)
                                .allMatch(value -> value.toString().equals(jdk.literal(id(value))));
            case COLLECTIONS -> readsCollections();
            case THREADS -> readsThreads();
            case POOLS -> readsPools();
            case BUFFERS -> {
                // An empty buffer is granted even when direct memory has run out, which may be why we are looking.
                ByteBuffer buffer = ByteBuffer.allocateDirect(0);
                yield covers(buffer.slice(), MemorySegment.ofBuffer(buffer));
            }
            case ARENAS -> {
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment first = arena.allocate(24);
                    MemorySegment second = arena.allocate(40);
                    yield covers(arena, first) && covers(first, second) && jdk.memory.visibleBytes(id(first)) == 24;
                }
            }
        };
    }

    private boolean keepsSample(Object reference) {
        int object = id(reference);
        return jdk.strongFields(jdk.heap.classOf(object)).stream()
                .anyMatch(field -> jdk.heap.reference(object, field) == id(SAMPLE));
    }

    @SuppressWarnings("JdkObsolete") // Programs do use linked lists.
    private boolean readsCollections() {
        List<String> list = List.of(SAMPLE);
        Map<Integer, String> map = Map.of(1, SAMPLE);
        Optional<List<Integer>> expected = Optional.of(List.of(id(SAMPLE)));
        return Stream.of(
                                list,
                                new ArrayList<>(list),
                                new LinkedList<>(list),
                                new ArrayDeque<>(list),
                                new HashSet<>(list),
                                new LinkedBlockingQueue<>(list),
                                map,
                                new HashMap<>(map),
                                new TreeMap<>(map),
                                new ConcurrentHashMap<>(map))
                        .map(each -> jdk.collections.contents(id(each)).map(JdkCollections.Contents::elements))
                        .allMatch(expected::equals)
                && jdk.collections.size(id(new ArrayList<>(list))).orElse(0) == 1;
    }

    private boolean readsThreads() {
        Thread thread = Thread.currentThread();
        ThreadLocal<String> local = new ThreadLocal<>();
        local.set(SAMPLE);
        try {
            return jdk.threadId(id(thread)) == thread.threadId()
                    && jdk.threadLocals(id(thread)).stream()
                            .anyMatch(entry -> entry.key() == id(local) && entry.value() == id(SAMPLE));
        } finally {
            local.remove();
        }
    }

    /** The pool's factory gives it no thread, so nothing runs. */
    private boolean readsPools() {
        List<Thread> workers = new ArrayList<>();
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(1, worker -> {
            workers.add(new Thread(worker, SAMPLE));
            return null;
        });
        var _ = pool.schedule(Thread::yield, 1, TimeUnit.DAYS);
        pool.schedule(Thread::yield, 1, TimeUnit.DAYS).cancel(false);
        boolean read = jdk.threads.poolOf(id(workers.getFirst())) == id(pool)
                && jdk.threads.delegateOf(id(Executors.unconfigurableExecutorService(pool))) == id(pool)
                && jdk.threads.tasksOf(id(pool)).cancelled() == 1;
        pool.shutdownNow();
        return read;
    }

    /** Returns whether the memory that is found from a handle includes a segment, and little else. */
    private boolean covers(Object handle, MemorySegment segment) {
        int owner = jdk.memory.ownerOf(id(handle));
        JdkMemory.Allocation found = owner == Heap.NULL ? null : jdk.memory.allocationOf(owner);
        for (AddressRange range : found == null ? List.<AddressRange>of() : found.ranges()) {
            long start = segment.address() - range.address();
            if (start >= 0 && start + segment.byteSize() <= range.size() && range.size() <= 1 << 17) {
                return true;
            }
        }
        return false;
    }

    private int id(Object object) {
        return ids.applyAsInt(object);
    }
}
