package dev.tensorrepl.report.process;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toCollection;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.HeapModel;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.live.LiveHeap;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.OffHeap;
import dev.tensorrepl.holders.offheap.OwnerClass;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.diagnosis.NativeSizes;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The lines that made owners of native memory and left them open, each with its share of the C heap's growth.
 *
 * <p>An object that was dropped cannot be asked whether it was closed. So the first object from each line is kept until
 * its cell ends, and stands for the others. After that it is only watched, to tell held from dropped.
 */
public final class OwnerSites {

    private static final int MAX_SITES = 1_000;

    private record Key(Place line, Class<?> type) {}

    private static final class Running {
        final Object first;
        final long inUse = inUse();
        long count;

        Running(Object first) {
            this.first = first;
        }
    }

    /** @param advice the call that would have freed its objects */
    private record Site(
            Place cell, Place line, WeakReference<Object> first, String library, String advice, long bytes) {}

    private final Map<Key, Running> running = new LinkedHashMap<>();
    private final Deque<Site> sites = new ArrayDeque<>();

    /** Notes an object that a line was given, if it is of a class that may own native memory. */
    public void got(Object object, Supplier<@Nullable Place> where) {
        Place line = OwnerClass.of(object.getClass()).isPresent() ? where.get() : null;
        if (line != null) {
            synchronized (this) {
                running.computeIfAbsent(new Key(line, object.getClass()), _ -> new Running(object)).count++;
            }
        }
    }

    /** Shares what the C heap grew by in a cell out among its lines whose first object is still open. */
    public synchronized void endCell(Supplier<Place> cell, long growth, HeapModel model) {
        if (running.isEmpty()) {
            return;
        }
        LiveHeap heap = new LiveHeap();
        OffHeap offHeap = new OffHeap(JdkLayout.of(heap), type -> model.ownerOf(type) == CodeOwner.USER, () -> {});
        // A call such as fill() returns the object that it was given, which an earlier line has made.
        Set<Object> known = Collections.newSetFromMap(new IdentityHashMap<>());
        sites.forEach(site -> known.add(site.first.get()));
        running.values().removeIf(line -> !known.add(line.first) || !offHeap.isOpen(heap.idOf(line.first)));
        long count = running.values().stream().mapToLong(line -> line.count).sum();
        // The first call also loads the library, so a loop is measured from its second round on.
        long bytes = running.values().stream()
                .filter(line -> line.count > 2)
                .max(comparingLong(line -> line.count))
                .map(loop -> Math.min(growth, (inUse() - loop.inUse) / (loop.count - 1) * loop.count))
                .orElse(growth);
        running.forEach((key, line) -> {
            OwnerClass type = OwnerClass.of(key.type).orElseThrow();
            sites.add(new Site(
                    cell.get(),
                    key.line,
                    new WeakReference<>(line.first),
                    OwnerClass.libraryOf(key.type.getName()),
                    type.method().isEmpty() ? "" : type.api().getSimpleName() + "." + type.method() + "()",
                    Math.max(0, bytes) / count * line.count));
        });
        running.clear();
        while (sites.size() > MAX_SITES) {
            sites.remove();
        }
    }

    /**
     * Gives held owners that could not be measured their lines' bytes, and takes those of dropped owners out of their
     * library's pool.
     *
     * @param unowned gives the bytes of the C heap that no block has so far
     * @param resident gives the part of those that counts toward RSS
     */
    synchronized void correct(NativeSizes sizes, ObjectGraph graph, LongSupplier unowned, LongSupplier resident) {
        Map<String, Long> dropped = new HashMap<>();
        for (Site site : sites) {
            blocksOf(site, graph).stream()
                    .limit(1)
                    .forEach(block -> sizes.shareOut(
                            block.noun(),
                            Math.clamp(unowned.getAsLong(), 0, site.bytes),
                            Math.clamp(resident.getAsLong(), 0, site.bytes)));
            dropped.merge(site.library, site.first.refersTo(null) ? site.bytes : 0, Long::sum);
        }
        dropped.forEach((library, bytes) -> {
            if (bytes > 2 * Math.max(0, unowned.getAsLong())) {
                sizes.takeFromPool(library, bytes);
            }
        });
    }

    /** The lines that made the first of some held blocks, by that block's id. */
    synchronized Map<Long, List<Peak.Part>> made(ObjectGraph graph) {
        Map<Long, List<Peak.Part>> lines = new HashMap<>();
        sites.forEach(site -> blocksOf(site, graph).stream()
                .limit(1)
                .forEach(block -> lines.computeIfAbsent(block.id, _ -> new ArrayList<>())
                        .add(new Peak.Part(site.line, Math.max(1, site.bytes), 1))));
        return lines;
    }

    /** The cells with the lines that made a finding. */
    synchronized Set<Place> cellsOf(Finding finding) {
        return sites.stream()
                .filter(site -> finding.made().stream().anyMatch(line -> site.line.equals(line.madeAt())))
                .map(Site::cell)
                .collect(toCollection(HashSet::new));
    }

    /** Narrows a finding of memory with no owner from cells to the lines in them that dropped an open object. */
    synchronized Finding withLines(Finding unowned) {
        List<Allocation> made = new ArrayList<>();
        Map<String, Long> calls = new HashMap<>();
        for (Allocation cell : unowned.made()) {
            List<Site> dropped = sites.stream()
                    .filter(site -> site.cell.equals(cell.madeAt()) && site.first.refersTo(null) && site.bytes > 0)
                    .toList();
            double total = dropped.stream().mapToLong(Site::bytes).sum();
            for (Site site : dropped) {
                long bytes = (long) (cell.size() * (site.bytes / total));
                made.add(new Peak.Part(site.line, bytes, 1));
                calls.merge(site.advice, bytes, Long::sum);
            }
            made.addAll(dropped.isEmpty() ? List.of(cell) : List.of());
        }
        List<String> missing = calls.entrySet().stream()
                .filter(call -> !call.getKey().isEmpty() && call.getValue() >= unowned.bytes() / 10)
                .sorted(comparingLong(call -> -call.getValue()))
                .map(Map.Entry::getKey)
                .toList();
        String remark = missing.isEmpty()
                ? unowned.remark()
                : "an estimate of native memory"
                        + (calls.values().stream().mapToLong(Long::longValue).sum() < unowned.bytes() / 2
                                ? ", of which some"
                                : " that")
                        + " was dropped without " + Words.some(missing, 2);
        return new Finding(
                unowned.kind(),
                unowned.bytes(),
                unowned.resident(),
                unowned.paths(),
                unowned.roots(),
                remark,
                made,
                unowned.fixes(),
                unowned.minor());
    }

    private static List<NativeBlock> blocksOf(Site site, ObjectGraph graph) {
        return graph.heap() instanceof LiveHeap heap ? graph.nativeBlocksOf(heap.idOf(site.first.get())) : List.of();
    }

    private static long inUse() {
        return CHeap.usage().map(CHeap.Usage::inUse).orElse(0L);
    }
}
