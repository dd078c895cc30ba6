package dev.tensorrepl.report.diagnosis;

import static dev.tensorrepl.common.Bytes.MIB;
import static dev.tensorrepl.report.diagnosis.ProcessDiagnosis.NO_TENSORS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.HotSpotDiagnosticMXBean;
import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.HolderSearch;
import dev.tensorrepl.holders.LiveProgram;
import dev.tensorrepl.holders.LiveSearch;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.ThreadPause;
import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.HprofFile;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.offheap.JvmMemory;
import dev.tensorrepl.report.Finding;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One program, looked at through each implementation of {@link Heap}. */
@SuppressWarnings({"ArrayRecordComponent", "JdkObsolete"})
class HeapContractTest {

    record Key(String tenant, int shard, TimeUnit unit) {}

    record Row(long id, byte flags, String name, double[] values) {}

    static final class App {
        static App app;

        final Map<String, byte[]> cache = new HashMap<>(Map.of("größe π", new byte[20 << 20]));
        final Map<Key, long[]> shards =
                new ConcurrentHashMap<>(Map.of(new Key("a", 3, TimeUnit.DAYS), new long[2 << 20]));
        final Map<Integer, Row> rows = new TreeMap<>();
        final List<int[]> history = new LinkedList<>();
        final List<String> roomy = new ArrayList<>(3 << 20);
        final SoftReference<char[]> soft = new SoftReference<>(new char[4 << 20]);
        final ThreadLocal<float[]> scratch = ThreadLocal.withInitial(() -> new float[7 << 18]);
        final Supplier<Object> lambda = capturing(new short[3 << 20]);
        final Deque<ByteBuffer> buffers = new ArrayDeque<>();
        final ByteBuffer header = ByteBuffer.allocateDirect(5 << 20).slice(0, 64);
        final Arena arena = Arena.ofShared();
        final MemorySegment segment = arena.allocate(4 * MIB);
        final MemorySegment orphan = Arena.ofShared().allocate(3 * MIB);
        final ByteBuffer mapped;

        App(Path file) throws IOException {
            IntStream.range(0, 60_000).forEach(i -> rows.put(i, new Row(i, (byte) 1, "row " + i, new double[i % 7])));
            IntStream.range(0, 1_000).forEach(_ -> history.add(new int[2_500]));
            IntStream.range(0, 3).forEach(_ -> buffers.addFirst(ByteBuffer.allocateDirect(2 << 20)));
            scratch.get();
            try (FileChannel channel = FileChannel.open(Files.write(file, new byte[2 << 20]))) {
                mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, 2 << 20);
            }
        }

        private static Supplier<Object> capturing(Object value) {
            return () -> value;
        }
    }

    private static final LiveProgram PROGRAM = new LiveProgram() {
        @Override
        public void forEachRoot(BiConsumer<Root, Object> action) {}

        @Override
        public List<Class<?>> loadedClasses() {
            return List.of(App.class, Key.class, Row.class);
        }

        @Override
        public CodeOwner ownerOf(HeapClass type) {
            return type.name.matches(".*Test\\$(App|Key|Row).*") ? CodeOwner.USER : CodeOwner.INFRASTRUCTURE;
        }

        @Override
        public String nameOf(String className) {
            return className.replace(HeapContractTest.class.getName() + "$", "");
        }

        @Override
        public boolean isEditable(HeapClass type) {
            return !type.isJdk;
        }
    };

    @Test
    void aLiveHeapAndItsDumpGiveTheSameFindings(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("heap.hprof");
        App.app = new App(folder.resolve("mapped"));
        char[] softlyHeld = App.app.soft.get();
        try {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(file.toString(), true);
            HolderSearch.Result live = LiveSearch.run(
                    PROGRAM,
                    new ThreadPause(PROGRAM),
                    Set.of(),
                    Set::of,
                    HolderSearch.Effort.QUICK,
                    new LiveSearch.Extent(true, false, null));
            List<Finding> expected = findings(live);

            try (HprofFile dump = HprofFile.open(file, Progress.NONE)) {
                HolderSearch.Result dumped = HolderSearch.run(DumpedHeap.of(dump), PROGRAM, Map.of());
                assertThat(findings(dumped)).map(HeapContractTest::facts).isEqualTo(facts(expected));
                assertThat(blocks(dumped)).containsAllEntriesOf(blocks(live));
                assertThat(dumped.caveats()).isEqualTo(live.caveats()).isEmpty();
            }
            assertThat(expected)
                    .map(finding -> Math.round((double) finding.bytes() / MIB) + " MiB " + finding.paths() + " "
                            + finding.remark())
                    .containsExactlyElementsOf("""
                            20 MiB [App.app.cache["größe π"]] byte[20,971,520], in 1 Java object
                            16 MiB [App.app.shards[Key("a", 3, DAYS)]] long[2,097,152], in 1 Java object
                            12 MiB [App.app.roomy] ArrayList of 0 with room for about 3,145,000, in 2 Java objects
                            10 MiB [App.app.rows] TreeMap of 60,000, in 360,001 Java objects, mostly TreeMap.Entry
                            10 MiB [App.app.history] LinkedList of 1,000, in 2,001 Java objects, mostly int[]
                            8 MiB [App.app.soft.get()] char[4,194,304], in 1 Java object
                            7 MiB [App.app.scratch.get()] float[1,835,008], in 1 Java object
                            6 MiB [App.app.lambda -> captured] short[3,145,728], in 1 Java object
                            6 MiB [App.app.buffers[0..2]] 3 direct buffers
                            5 MiB [App.app.header] 1 direct buffer, kept whole by a slice of 64 B
                            4 MiB [App.app.arena, App.app.segment] 1 arena
                            3 MiB [App.app.orphan] 1 arena, lost until exit, since its Arena was dropped unclosed
                            2 MiB [App.app.mapped] 1 mapped file
                            """.lines().toList());
        } finally {
            Reference.reachabilityFence(softlyHeld);
            App.app.arena.close();
            App.app.scratch.remove();
            App.app = null;
        }
    }

    /** The test runner's threads go on between the two looks, so only the program's own findings can be compared. */
    private static List<Finding> findings(HolderSearch.Result search) {
        NativeSizes sizes = new NativeSizes(search.nativeBlocks(), (_, size) -> size);
        return new ProcessDiagnosis(NO_TENSORS, new Holders(search, List.of()), sizes)
                .findings(Diagnosis.Scope.EVERYTHING).stream()
                        .filter(finding -> finding.paths().getFirst().startsWith("App."))
                        .toList();
    }

    private static List<String> facts(List<Finding> findings) {
        return findings.stream().map(HeapContractTest::facts).toList();
    }

    private static String facts(Finding finding) {
        return "%s %d %s %s, held by %s"
                .formatted(
                        finding.kind(),
                        finding.bytes(),
                        finding.paths(),
                        finding.remark(),
                        finding.roots().stream().map(Root::name).toList());
    }

    /** Returns the blocks that fields describe. Stacks and traced blocks are found in native memory, which a dump lacks. */
    private static Map<Object, Object> blocks(HolderSearch.Result search) {
        return search.nativeBlocks().stream()
                .filter(block -> !block.isTraced && !block.sort.equals(JvmMemory.THREAD))
                .collect(toMap(block -> block.ranges, block -> block.sort));
    }
}
