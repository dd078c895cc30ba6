package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.offheap.JvmMemory;
import dev.tensorrepl.holders.offheap.NativeBlock;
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

/**
 * The bytes of each native block. A buffer may lie in a pool's chunk, and that in an arena, so each address counts only
 * toward the innermost block that has it.
 */
public final class NativeSizes {
    /** A block's own bytes. Where its address is unknown, all of them count as resident. */
    record Size(NativeBlock block, long bytes, long resident) {}

    private final NavigableMap<Long, Long> claimed = new TreeMap<>();
    private final Map<Long, Size> byId = new LinkedHashMap<>();

    /** The function gives the resident bytes of a range, from its address and size. */
    public NativeSizes(List<NativeBlock> blocks, LongBinaryOperator resident) {
        Comparator<NativeBlock> innermostFirst = Comparator.comparing(
                        (NativeBlock block) -> block.sort.kind() != NativeBlock.Kind.NATIVE)
                .thenComparing(block -> block.sort.lifetime() == NativeBlock.Lifetime.POOL)
                .thenComparingLong(block -> block.ranges.getFirst().address());
        for (NativeBlock block : blocks.stream().sorted(innermostFirst).toList()) {
            long bytes = 0;
            long inMemory = 0;
            for (AddressRange range :
                    block.ranges.stream().flatMap(each -> claim(each).stream()).toList()) {
                bytes += range.size();
                inMemory += range.address() == 0 ? range.size() : resident.applyAsLong(range.address(), range.size());
            }
            if (bytes > 0) {
                // Most of a stack is only reserved.
                boolean stack = block.sort.kind() == NativeBlock.Kind.THREADS;
                byId.put(block.id, new Size(block, stack ? inMemory : bytes, inMemory));
            }
        }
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
