package dev.tensorrepl.holders;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapThread;
import dev.tensorrepl.holders.live.LiveHeap;
import dev.tensorrepl.holders.offheap.NativeBlock;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** The search on objects of this JVM. */
class LiveSearchTest {
    record Photo(long id) {}

    record Album(List<Photo> photos, Map<String, Photo> covers) {}

    record Framework(Object kept) {}

    private final Map<Root, Object> roots = new LinkedHashMap<>();

    private Runnable onMeetingAPhoto = () -> {};

    private final LiveProgram model = new LiveProgram() {
        @Override
        public void forEachRoot(BiConsumer<Root, Object> action) {
            roots.forEach(action);
        }

        @Override
        public boolean mayBeTarget(HeapClass type) {
            return type.isA(Photo.class);
        }

        @Override
        public long targetId(Heap heap, int object) {
            onMeetingAPhoto.run();
            return heap.number(object, "id").orElseThrow();
        }

        @Override
        public CodeOwner ownerOf(HeapClass type) {
            return type.isA(Album.class) ? CodeOwner.USER : CodeOwner.INFRASTRUCTURE;
        }
    };

    @Test
    void noTensorOrSessionIsOnTheClassPath() {
        for (String name : List.of("tensor.Tensor", "memory.Buffer", "session.Session")) {
            assertThatThrownBy(() -> Class.forName("dev.tensorrepl." + name))
                    .isInstanceOf(ClassNotFoundException.class);
        }
    }

    @Test
    void aPathReadsAsItsUserWouldWriteIt() {
        root("album", new Album(new ArrayList<>(List.of(new Photo(1), new Photo(2))), Map.of("back", new Photo(3))));
        ObjectGraph graph = search(Effort.QUICK, 1L, 2L, 3L);
        assertThat(paths(graph, 2)).containsExactly("album.photos[1]");
        assertThat(paths(graph, 3)).containsExactly("album.covers[\"back\"]");
    }

    @Test
    void aCutFreesOnlyWhatNoOtherRootReaches() {
        Photo shared = new Photo(1);
        Root album = root("album", new Album(List.of(shared, new Photo(2)), Map.of()));
        root("favourite", new Object[] {null, shared});
        ObjectGraph graph = search(Effort.QUICK, 1L, 2L);
        assertThat(paths(graph, 1)).containsExactly("album.photos[0]", "favourite[1]");
        assertThat(graph.reachable(root -> !root.equals(album))).containsExactly(1L);
    }

    @Test
    void aWeakReferenceHoldsNothingButASoftOneDoes() {
        Photo photo = new Photo(1);
        root("weak", new WeakReference<>(photo));
        root("soft", new SoftReference<>(photo));
        assertThat(paths(search(Effort.QUICK, photo.id), photo.id))
                .singleElement()
                .asString()
                .startsWith("soft");
    }

    @Test
    void infrastructureIsNotNamedAsAHolder() {
        Photo photo = new Photo(1);
        root("framework", new Framework(photo));
        assertThat(paths(search(Effort.QUICK, 1L), 1)).isEmpty();
        root("photo", photo);
        assertThat(paths(search(Effort.ONE_HOLDER, 1L), 1)).containsExactly("photo");
    }

    @Test
    void anArenaThatMovesBehindTheSearchIsNotCalledLost() {
        try (Arena arena = Arena.ofShared()) {
            Object[] readFirst = new Object[1];
            Object[] readLast = {arena};
            root("segment", arena.allocate(64));
            root("first", readFirst);
            root("trigger", new Album(List.of(new Photo(1)), Map.of()));
            root("last", readLast);
            // This is what another thread could do between two reads of the search.
            onMeetingAPhoto = () -> {
                readFirst[0] = arena;
                readLast[0] = null;
            };
            HolderSearch.Result search = searchProcess();
            assertThat(search.lost()).isEmpty();
            assertThat(search.nativeBlocks())
                    .filteredOn(block -> block.sort.kind() == NativeBlock.Kind.ARENA)
                    .flatMap(block -> paths(search.graph(), block.id))
                    .containsExactly("segment", "first[0]");

            onMeetingAPhoto = () -> {};
            readFirst[0] = null;
            assertThat(searchProcess().lost()).hasSize(1);
        }
    }

    @Test
    void virtualThreadsAreFoundWhoeverStartedThem() throws Exception {
        Semaphore done = new Semaphore(0);
        Runnable waiting = done::acquireUninterruptibly;
        ThreadFactory factory = Thread.ofVirtual().name("waiter ", 1).factory();
        try (ExecutorService pool = Executors.newFixedThreadPool(1, factory);
                ExecutorService perTask = Executors.newThreadPerTaskExecutor(factory)) {
            factory.newThread(waiting).start();
            pool.execute(waiting);
            perTask.execute(waiting);
            List<HeapThread> threads = new LiveHeap().threads();
            done.release(3);
            assertThat(threads).map(HeapThread::name).contains("waiter 1", "waiter 2", "waiter 3");
        }
    }

    /** Each young collection scans all stacks, so garbage for each thread would make the time quadratic. */
    @Test
    void anIdleExecutorCostsNoLandmarksAndLittleGarbage() throws Exception {
        List<ExecutorService> pools = new ArrayList<>();
        root("pools", pools);
        try {
            long few = garbageWith(pools, 150);
            long many = garbageWith(pools, 600);
            assertThat(many).isLessThan(5 * few);
            assertThat((many - few) / 450).isLessThan(30_000);
            assertThat(searchProcess().retainedSizes().census().landmarks()).hasSizeLessThan(150);
        } finally {
            pools.forEach(ExecutorService::close);
        }
    }

    private long garbageWith(List<ExecutorService> pools, int count) throws Exception {
        while (pools.size() < count) {
            pools.add(Executors.newFixedThreadPool(1));
            pools.getLast().submit(() -> {}).get();
        }
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        long before = threads.getCurrentThreadAllocatedBytes();
        searchProcess();
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    private HolderSearch.Result searchProcess() {
        return LiveSearch.run(
                model,
                new ThreadPause(model),
                Set.of(),
                Set::of,
                Effort.QUICK,
                new LiveSearch.Extent(true, false, null));
    }

    private Root root(String name, Object value) {
        Root root = new Root(Root.Kind.VARIABLE, name);
        roots.put(root, value);
        return root;
    }

    private ObjectGraph search(Effort effort, Long... wanted) {
        return LiveSearch.run(
                        model,
                        new ThreadPause(model),
                        Set.of(wanted),
                        () -> Set.of(wanted),
                        effort,
                        LiveSearch.Extent.TARGETS)
                .graph();
    }

    private static List<String> paths(ObjectGraph graph, long id) {
        return new PathFinder(graph)
                .holds().getOrDefault(id, List.of()).stream()
                        .map(hold -> hold.path().toString())
                        .toList();
    }
}
