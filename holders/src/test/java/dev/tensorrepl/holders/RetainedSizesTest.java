package dev.tensorrepl.holders;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.census.Share;
import dev.tensorrepl.holders.heap.HandBuiltHeap;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RetainedSizesTest {
    private final Program program = new Program();
    private final HandBuiltHeap heap = program.heap;

    @Test
    void eachLargeObjectHasItsPathAndAllTheRootsThatKeepIt() {
        int shared = heap.bytes(1_000_000);
        program.variable("a", heap.object("Pair", "own", heap.bytes(300_000), "shared", shared));
        program.variable("b", heap.list(shared));
        RetainedSizes sizes = program.search().retainedSizes();

        assertThat(sizes.census().shares())
                .filteredOn(share -> share.bytes() > 1000)
                .map(share -> share.bytes() + " at " + sizes.shortestPath(share.holder) + ", kept by "
                        + sizes.rootsOf(share).stream().map(Root::name).collect(joining(" and ")))
                .containsExactly("300000 at a.own, kept by a", "1000000 at a.shared, kept by a and b");
    }

    @Test
    void droppingARootFreesOnlyWhatNoOtherKeeps() {
        int[] rows = IntStream.range(0, 1000).map(_ -> heap.bytes(100)).toArray();
        Root all = program.variable("all", heap.array(rows));
        program.variable("some", heap.array(IntStream.of(rows).limit(200).toArray()));
        RetainedSizes sizes = program.search().retainedSizes();

        long left = sizes.alive(root -> !root.equals(all), List.of(), Set.of(), Set.of()).stream()
                .mapToLong(Share::bytes)
                .sum();
        assertThat(sizes.census().bytes() - left).isEqualTo(16 + 1000 * 8 + 800 * 100);
    }

    /** A set for each thread, or a walk from each, made reports quadratic in the number of threads. */
    @Test
    void whatManyThreadsShareHasOneSetOfRoots() {
        int pool = heap.object("Pool", "first", heap.bytes(100_000), "second", heap.bytes(100_000));
        IntStream.range(0, 500)
                .forEach(i -> heap.thread("worker " + i, "Worker", 0, heap.object("Worker", "pool", pool)));
        RetainedSizes sizes = program.search().retainedSizes();

        List<Set<Root>> roots = sizes.census().shares().stream()
                .filter(share -> share.bytes() == 100_000)
                .map(sizes::rootsOf)
                .toList();
        assertThat(roots).hasSize(2);
        assertThat(roots.getFirst()).hasSize(500).isSameAs(roots.getLast());
    }
}
