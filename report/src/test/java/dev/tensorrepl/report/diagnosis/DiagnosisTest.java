package dev.tensorrepl.report.diagnosis;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.LiveProgram;
import dev.tensorrepl.holders.LiveSearch;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.TensorInfo;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** The diagnosis of stand-ins for tensors, with no allocator or session. Each buffer has 4 MiB. */
class DiagnosisTest {
    private static final long SIZE = 4 * Bytes.MIB;

    record Storage(long serial) {}

    /** Stands for a tensor that sees some bytes of a buffer, and whose graph has saved some other tensors. */
    record Array(Storage storage, long bytes, List<Array> saved) {}

    public static final class App {
        public final Cache cache = new Cache();
        public Object last;
    }

    public static final class Cache {
        public final List<Object> items = new ArrayList<>();
    }

    private final Map<String, Object> variables = new LinkedHashMap<>();
    private final List<BlockInfo> blocks = new ArrayList<>();

    @Test
    void eachByteIsOfOneKindAndTheLargestFindingComesFirst() {
        variables.put("view", tensor(16));
        variables.put("loss", new Array(tensor(SIZE).storage, SIZE, List.of(tensor(SIZE), tensor(SIZE), tensor(SIZE))));
        variables.put("rows", List.of(tensor(SIZE), tensor(SIZE)));

        Report report = diagnose();
        assertThat(report.findings())
                .map(finding -> finding.kind() + " " + finding.bytes() / SIZE + " " + finding.paths())
                .containsExactly(
                        "AUTOGRAD_GRAPH 3 [loss -> graph]",
                        "HELD 2 [rows[0..1]]",
                        "PINNED_BY_VIEW 1 [view]",
                        "HELD 1 [loss]");
        assertThat(report.bytes()).isEqualTo(7 * SIZE);
    }

    @Test
    void aFixCutsAsDeepAsItCanAndCountsOnlyWhatItFrees() {
        App app = new App();
        app.cache.items.addAll(List.of(tensor(SIZE), tensor(SIZE), tensor(SIZE)));
        app.last = app.cache.items.getLast();
        variables.put("app", app);

        assertThat(diagnose().findings())
                .map(finding -> finding.fixes().getFirst())
                .map(fix -> fix.commands() + " " + fix.frees() / SIZE + " " + fix.needsGc())
                .containsExactly("[app.cache.items.clear(), app.last = null] 3 true");
    }

    @Test
    void aSharedBufferIsFreedOnlyWithAllItsHolders() {
        Array shared = tensor(SIZE);
        variables.put("a", List.of(shared, tensor(SIZE), tensor(SIZE)));
        variables.put("b", shared);

        assertThat(diagnose().findings())
                .map(finding -> finding.fixes().getFirst())
                .map(fix -> fix.commands() + " " + fix.frees() / SIZE)
                .containsExactly("[%del a] 2", "[%del a b] 3");
    }

    @Test
    void aDifferenceSplitsWhatOneLineMadeByItsHolders() {
        variables.put("old", tensor(SIZE));
        Analysis before = Analysis.of(List.of(diagnose()));
        variables.clear();
        blocks.set(0, new BlockInfo(SIZE, SIZE, 0, false, false, 0, null, null, 0, null, Role.OTHER));
        variables.put("a", List.of(tensor(SIZE), tensor(SIZE)));
        variables.put("b", List.of(tensor(SIZE)));

        Difference difference = Difference.between(before, Analysis.of(List.of(diagnose())), 0);
        assertThat(difference.appeared())
                .map(difference.holdings()::paths)
                .containsExactly(List.of("a[0..1]"), List.of("b[0]"));
        assertThat(difference.went()).hasSize(1);
        assertThat(difference.net()).isEqualTo(2 * SIZE);
    }

    private Array tensor(long bytes) {
        long serial = blocks.size() + 1L;
        blocks.add(new BlockInfo(serial * SIZE, SIZE, SIZE, true, false, serial, null, null, 0, null, Role.OTHER));
        return new Array(new Storage(serial), bytes, List.of());
    }

    private Report diagnose() {
        LiveProgram program = new LiveProgram() {
            @Override
            public void forEachRoot(BiConsumer<Root, Object> action) {
                variables.forEach((name, value) ->
                        action.accept(new Root(Root.Kind.VARIABLE, name, "", value.getClass()), value));
            }

            @Override
            public boolean mayBeTarget(HeapClass type) {
                return type.isA(Storage.class) || type.isA(Array.class);
            }

            @Override
            public long targetId(Heap heap, int object) {
                return heap.number(object, "serial").orElse(0);
            }

            @Override
            public CodeOwner ownerOf(HeapClass type) {
                return type.name.startsWith(DiagnosisTest.class.getName() + "$")
                        ? CodeOwner.LIBRARY
                        : CodeOwner.INFRASTRUCTURE;
            }

            @Override
            public Description describe(Heap heap, int array) {
                long bytes = heap.number(array, "bytes").orElseThrow();
                return new Description(
                        new TensorInfo("UINT8", new long[] {bytes}, bytes, TensorInfo.Role.PLAIN, false, false),
                        heap.follow(array, "storage"),
                        List.of(new Description.Reference(TensorInfo.GRAPH, heap.follow(array, "saved"))));
            }
        };
        List<Capture.SegmentInfo> segments = blocks.stream()
                .map(block -> new Capture.SegmentInfo(block.address(), SIZE, Pool.LARGE, List.of(block)))
                .toList();
        Capture capture = new Capture("cpu", Policy.named("none", 1), 0, segments, Map.of(), List.of(), List.of());
        Set<Long> serials = capture.allocatedBlocks().map(BlockInfo::serial).collect(toSet());
        return Diagnosis.of(
                capture, new Holders(LiveSearch.quick(program, serials), List.of()), Diagnosis.Scope.EVERYTHING);
    }
}
