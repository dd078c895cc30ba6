package dev.tensorrepl.holders.jdk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout.Part;
import dev.tensorrepl.holders.live.LiveHeap;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings({"JdkObsolete", "IdentityHashMapUsage"})
class JdkLayoutTest {
    private final LiveHeap heap = new LiveHeap();
    private final JdkLayout jdk = JdkLayout.of(heap);

    @Test
    void thisJdkPassesTheSelfCheck() {
        assertThat(SelfCheck.failures(heap, heap::idOf)).isEmpty();
        assertThat(jdk.notes()).isEmpty();
    }

    /** The field is still there, so only a check against known contents can notice. */
    @ParameterizedTest
    @CsvSource({
        "jdk.internal.ref.Cleaner.thunk, BUFFERS",
        "java.nio.DirectByteBuffer$Deallocator.address, BUFFERS",
        "jdk.internal.foreign.SegmentFactories$1.val$allocationSize, ARENAS",
        "java.util.HashMap.table, COLLECTIONS",
        "java.lang.Thread.threadLocals, THREADS",
        "java.util.concurrent.ThreadPoolExecutor$Worker.this$0, POOLS",
        "java.util.concurrent.FutureTask.state, POOLS",
        "java.lang.String.coder, VALUES"
    })
    void theSelfCheckNoticesAFieldThatNoLongerMeansTheSame(String field, Part part) {
        Heap changed = (Heap) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Heap.class}, (proxy, method, arguments) -> {
                    if (method.getName().matches("follow|number|reference")) {
                        return InvocationHandler.invokeDefault(proxy, method, arguments);
                    } else if (arguments != null
                            && arguments[arguments.length - 1] instanceof HeapField read
                            && read.toString().equals(field)) {
                        return read.isPrimitive ? (Object) 0L : (Object) Heap.NULL;
                    }
                    return method.invoke(heap, arguments);
                });
        assertThat(SelfCheck.failures(changed, heap::idOf)).containsExactly(part);
    }

    @Test
    void aPartThatFailedTheCheckGivesANoteInPlaceOfAnswers() {
        JdkLayout failed = new JdkLayout(heap, Set.of(Part.BUFFERS, Part.COLLECTIONS));
        int cleaner = jdk.memory.ownerOf(heap.idOf(ByteBuffer.allocateDirect(64)));
        int list = heap.idOf(new ArrayList<>(List.of(1)));

        assertThat(jdk.memory.allocationOf(cleaner)).isNotNull();
        assertThat(failed.memory.allocationOf(cleaner)).isNull();
        assertThat(failed.collections.size(list)).isEmpty();
        assertThat(failed.collections.contents(list)).isEmpty();
        assertThat(failed.notes())
                .satisfiesExactly(
                        note -> assertThat(note).startsWith("This JDK's collections cannot be read"),
                        note -> assertThat(note).startsWith("This JDK's direct buffers cannot be read"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 300})
    void theContentsOfACollectionAreWhatItsOwnMethodsGive(int size) {
        // These strings all have one hash, so hash maps make trees of them.
        List<String> list = IntStream.range(0, size)
                .mapToObj(
                        i -> Integer.toBinaryString(512 + i).replace("0", "Aa").replace("1", "BB"))
                .toList();
        Map<String, Object> map = new HashMap<>();
        list.forEach(key -> map.put(key, new Object()));
        for (Object container : List.of(
                list,
                List.copyOf(new ArrayList<>(list)),
                Arrays.asList(list.toArray()),
                new ArrayList<>(list),
                new LinkedList<>(list),
                new Vector<>(list),
                new CopyOnWriteArrayList<>(list),
                new ArrayDeque<>(list),
                new HashSet<>(list),
                new LinkedHashSet<>(list),
                new ArrayBlockingQueue<>(400, false, list),
                new LinkedBlockingQueue<>(list),
                new LinkedBlockingDeque<>(list),
                new ConcurrentLinkedQueue<>(list),
                new ConcurrentLinkedDeque<>(list),
                map,
                Map.copyOf(map),
                new LinkedHashMap<>(map),
                new TreeMap<>(map),
                new Hashtable<>(map),
                new IdentityHashMap<>(map),
                new ConcurrentHashMap<>(map),
                new ConcurrentSkipListMap<>(map))) {
            Collection<?> expected = container instanceof Map<?, ?> each ? each.values() : (Collection<?>) container;
            assertThat(elements(container))
                    .as("%s", container.getClass())
                    .containsExactlyInAnyOrder(expected.toArray());
        }
        assertThat(elements(new EnumMap<>(Map.of(Part.ARENAS, "a")))).containsExactly("a");
    }

    @Test
    void aNullElementIsToldFromSpareRoom() {
        List<String> list = Arrays.asList("a", null);
        Map<String, String> map = new HashMap<>(Map.of("k", "a"));
        map.put("none", null);
        for (Object container : List.of(
                list, list.toArray(), new ArrayList<>(list), new LinkedList<>(list), new HashSet<>(list), map)) {
            assertThat(elements(container)).as("%s", container.getClass()).containsExactly("a", null);
        }
        List<String> roomy = new ArrayList<>(100);
        roomy.add("a");
        assertThat(elements(roomy)).containsExactly("a");
    }

    @Test
    void aValueIsWrittenAsItsOwnToStringWould() {
        for (Object value : List.of(
                (byte) -1,
                (short) -2,
                -3,
                1L << 40,
                1.5f,
                -2.5,
                true,
                '\uffee',
                Part.ARENAS,
                new UUID(-1, 2),
                LocalDate.of(2024, 2, 29),
                Instant.ofEpochSecond(5, 6))) {
            assertThat(jdk.literal(heap.idOf(value))).isEqualTo(value.toString());
        }
        assertThat(jdk.text(heap.idOf("é and \uffee"), 99)).isEqualTo("é and \uffee");
        assertThat(jdk.text(heap.idOf("déjà vu"), 4)).isEqualTo("déjà");
    }

    private List<Object> elements(Object container) {
        return jdk.collections.contents(heap.idOf(container)).orElseThrow().elements().stream()
                .map(id -> id == Heap.NULL ? null : heap.objectOf(id))
                .toList();
    }
}
