package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.offheap.JvmMemory;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.MemoryKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The bytes of each native block. A buffer may lie in a pool's chunk, and that in an arena, so each address counts only
 * toward the innermost block that has it.
 */
public final class NativeSizes {
    /** A block's own bytes. Where its address is unknown, all of them count as resident. */
    record Size(NativeBlock block, long bytes, long resident) {

        /** What reports give. A library may allocate far more than it ever touches, and the user never asked for that figure. */
        long counted() {
            return block.isTraced ? resident : bytes;
        }
    }

    private final NavigableMap<Long, Long> claimed = new TreeMap<>();
    private final Map<Long, Size> byId = new LinkedHashMap<>();
    private Map<Long, List<Peak.Part>> lines = Map.of();

    /** The function gives the resident bytes of a range, from its address and size. */
    public NativeSizes(List<NativeBlock> blocks, LongBinaryOperator resident) {
        Comparator<NativeBlock> innermostFirst = Comparator.comparing((NativeBlock block) -> block.isTraced)
                .thenComparing(block -> block.sort.kind() != NativeBlock.Kind.NATIVE)
                .thenComparing(block -> block.sort.lifetime() == NativeBlock.Lifetime.POOL)
                .thenComparingLong(block ->
                        block.isTraced ? -block.id : block.ranges.getFirst().address());
        for (NativeBlock block : blocks.stream().sorted(innermostFirst).toList()) {
            long bytes = 0;
            long inMemory = 0;
            for (AddressRange range :
                    block.ranges.stream().flatMap(each -> claim(each).stream()).toList()) {
                bytes += range.size();
                inMemory += range.address() == 0 ? range.size() : resident.applyAsLong(range.address(), range.size());
            }
            if (bytes > 0 || block.isTraced) {
                // Most of a stack is only reserved.
                boolean stack = block.sort.kind() == NativeBlock.Kind.THREADS;
                byId.put(block.id, new Size(block, stack ? inMemory : bytes, inMemory));
            }
        }
        // A block with no address may lie in a pool that was traced as a whole.
        all().stream()
                .filter(size -> !size.block.isTraced
                        && !size.block.sort.pool().isEmpty()
                        && size.block.ranges.getFirst().address() == 0)
                .collect(groupingBy(size -> size.block.library(), Collectors.summingLong(Size::bytes)))
                .forEach(this::takeFromPool);
    }

    /** Shares some bytes out among the blocks of one noun whose pointers could not be followed. */
    public void shareOut(String noun, long bytes, long resident) {
        List<Size> unknown = all().stream()
                .filter(size -> !size.block.isMeasured() && size.block.noun().equals(noun))
                .toList();
        unknown.forEach(size -> resize(size, bytes / unknown.size(), Math.min(bytes, resident) / unknown.size()));
    }

    /** Gives the blocks that could not be measured their usual sizes, of which at most so many bytes count as resident. */
    public void assumeUsual(long room) {
        List<Size> unknown =
                all().stream().filter(size -> !size.block.isMeasured()).toList();
        double share = Math.min(
                1,
                (double) Math.max(0, room)
                        / Math.max(
                                1,
                                unknown.stream()
                                        .mapToLong(size -> size.block.usualBytes())
                                        .sum()));
        unknown.forEach(size -> resize(size, size.block.usualBytes(), (long) (size.block.usualBytes() * share)));
    }

    /** Takes bytes that belong to something else out of the largest block of a library, which has them in its pool. */
    public void takeFromPool(String library, long bytes) {
        all().stream()
                .filter(size -> size.block.isTraced && size.block.library().equals(library))
                .max(Comparator.comparingLong(Size::resident))
                .filter(pool -> pool.resident >= bytes / 2)
                .ifPresent(pool -> resize(pool, -Math.min(bytes, pool.resident), -Math.min(bytes, pool.resident)));
    }

    /** Notes the lines that made some blocks, by their ids. */
    public void setLines(Map<Long, List<Peak.Part>> byBlock) {
        lines = byBlock;
    }

    /** The lines that made some blocks, with those blocks' bytes shared out among them. */
    List<Peak.Part> linesOf(List<Size> sizes) {
        List<Peak.Part> found = sizes.stream()
                .flatMap(size -> lines.getOrDefault(size.block.id, List.of()).stream())
                .toList();
        double scale = (double) sizes.stream().mapToLong(Size::counted).sum() / Math.max(1, Capture.size(found));
        return found.stream()
                .map(line -> new Peak.Part(line.madeAt(), (long) (line.size() * scale), 1))
                .toList();
    }

    private void resize(Size size, long bytes, long resident) {
        byId.put(size.block.id, new Size(size.block, size.bytes + bytes, size.resident + resident));
    }

    public long bytes(Predicate<NativeBlock> chosen) {
        return all().stream()
                .filter(size -> chosen.test(size.block))
                .mapToLong(Size::bytes)
                .sum();
    }

    /** Returns the bytes that came from {@code malloc}. */
    public long onCHeap() {
        return all().stream()
                .mapToLong(size -> switch (size.block.sort.kind()) {
                    case MAPPED_FILE, METASPACE -> 0;
                    case THREADS -> JvmMemory.THREAD_DATA;
                    default -> size.bytes;
                })
                .sum();
    }

    public long resident(MemoryKind kind) {
        return all().stream()
                .filter(size -> MemoryKind.of(size.block) == kind)
                .mapToLong(Size::resident)
                .sum();
    }

    Collection<Size> all() {
        return byId.values();
    }

    /** Returns the parts that no block has had so far. */
    private List<AddressRange> claim(AddressRange range) {
        if (range.address() == 0) {
            return List.of(range);
        }
        long at = range.address();
        long end = at + range.size();
        List<AddressRange> gaps = new ArrayList<>(1);
        for (Map.Entry<Long, Long> taken : claimed.subMap(requireNonNullElse(claimed.floorKey(at), at), end)
                .entrySet()) {
            if (taken.getKey() > at) {
                gaps.add(new AddressRange(at, taken.getKey() - at));
            }
            at = Math.max(at, taken.getValue());
        }
        if (at < end) {
            gaps.add(new AddressRange(at, end - at));
        }
        gaps.forEach(gap -> claimed.put(gap.address(), gap.address() + gap.size()));
        return gaps;
    }
}
