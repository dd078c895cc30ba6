package dev.tensorrepl.holders.census;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.live.LiveHeap;
import java.lang.management.ManagementFactory;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class CensusTest {
    record Mixed(byte small, long wide, Object reference, char narrow) {}

    static volatile Object sink;

    private final LiveHeap heap = new LiveHeap();

    static IntStream seeds() {
        return IntStream.range(0, 20);
    }

    @Test
    void sizesAreWhatTheJvmAllocates() {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        for (Supplier<Object> make : List.<Supplier<Object>>of(
                Object::new,
                HashMap::new,
                () -> new byte[13],
                () -> new String[3],
                () -> new Mixed((byte) 1, 2, null, 'c'))) {
            sink = make.get();
            long before = threads.getCurrentThreadAllocatedBytes();
            sink = make.get();
            long allocated = threads.getCurrentThreadAllocatedBytes() - before;
            assertThat(shallowSize(sink)).as("%s", sink.getClass()).isEqualTo(allocated);
        }
    }

    /** Arrays that are too long to be opened, so each root's bytes are its shares and those of its contacts. */
    @ParameterizedTest
    @MethodSource("seeds")
    void eachRootKeepsWhatAPlainSearchFinds(int seed) {
        Random random = new Random(seed);
        List<Object[]> objects = new ArrayList<>();
        for (int i = 0; i < 1500; i++) {
            objects.add(new Object[i < 5 ? 200 : random.nextInt(3)]);
        }
        objects.forEach(array -> IntStream.range(0, Math.min(array.length, 60))
                .forEach(i -> array[i] = objects.get(random.nextInt(objects.size()))));
        List<Object> roots = List.copyOf(objects.subList(0, 5));
        System.gc();
        Census census = take(roots, checking(() -> {}));

        assertThat(census.bytes()).isEqualTo(plainSize(roots));
        for (Object root : roots) {
            Set<Landmark> reached = new HashSet<>(List.of(census.landmarkOf(heap.idOf(root))));
            roots.forEach(_ -> List.copyOf(reached).forEach(each -> reached.addAll(each.contacts())));
            long bytes = census.shares().stream()
                    .filter(share -> share.holders().stream().anyMatch(reached::contains))
                    .mapToLong(Share::bytes)
                    .sum();
            assertThat(bytes).isEqualTo(plainSize(List.of(root)));
        }
    }

    @Test
    void collectionsDuringTheWalkChangeNothingAndAnInterruptEndsIt() {
        Object[] many = IntStream.range(0, 300_000).mapToObj(_ -> new int[1]).toArray();
        assertThat(take(List.of((Object) many), checking(System::gc)).bytes())
                .isEqualTo(shallowSize(many) + 300_000 * 24);

        int[] checks = new int[1];
        assertThatThrownBy(() -> take(
                        List.of((Object) many),
                        checking(() -> assertThat(++checks[0]).isLessThan(3))))
                .isInstanceOf(AssertionError.class);
    }

    private Census take(List<Object> roots, Census.Rules rules) {
        return Census.take(JdkLayout.of(heap), roots.stream().map(heap::idOf).toList(), List.of(), rules);
    }

    private long shallowSize(Object object) {
        return heap.shallowSize(heap.idOf(object));
    }

    private static Census.Rules checking(Runnable check) {
        return new Census.Rules() {
            @Override
            public boolean skips(HeapClass type) {
                return false;
            }

            @Override
            public boolean mayBeTarget(HeapClass type) {
                return false;
            }

            @Override
            public List<Integer> valuesOf(int threadLocal) {
                return List.of();
            }

            @Override
            public void checkInterrupt() {
                check.run();
            }
        };
    }

    private long plainSize(List<Object> roots) {
        Set<Object> seen = new HashSet<>(roots);
        Deque<Object> queue = new ArrayDeque<>(roots);
        while (!queue.isEmpty()) {
            for (Object next : (Object[]) queue.remove()) {
                if (next != null && seen.add(next)) {
                    queue.add(next);
                }
            }
        }
        return seen.stream().mapToLong(this::shallowSize).sum();
    }
}
