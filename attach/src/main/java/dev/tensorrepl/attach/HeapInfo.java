package dev.tensorrepl.attach;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.Bytes;
import java.util.LongSummaryStatistics;
import java.util.OptionalLong;
import java.util.regex.Pattern;

/**
 * What {@code GC.heap_info} says, which each collector words differently.
 *
 * @param used the bytes of the objects, live or dead; empty if it does not tell
 * @param end just past the heap's highest address, or 0 where the heap is a file in memory, as ZGC's is
 * @param listsOnlyLive whether the collector leaves dead objects out of a dump
 */
record HeapInfo(OptionalLong used, long start, long end, boolean listsOnlyLive) {
    private static final Pattern USED = Pattern.compile("used (\\d+[BKMG])|(\\d+[BKMG]) used");
    private static final Pattern ADDRESS = Pattern.compile("(?<=[\\[,] ?)0x(\\p{XDigit}+)");

    static HeapInfo parse(String info) {
        String heap = info.replaceFirst("(?s)Metaspace.*", "");
        LongSummaryStatistics used = USED.matcher(heap)
                .results()
                .mapToLong(size -> Bytes.parse(requireNonNullElse(size.group(1), size.group(2))))
                .summaryStatistics();
        LongSummaryStatistics addresses = ADDRESS.matcher(heap)
                .results()
                .mapToLong(address -> Long.parseUnsignedLong(address.group(1), 16))
                .summaryStatistics();
        return new HeapInfo(
                used.getCount() == 0 ? OptionalLong.empty() : OptionalLong.of(used.getSum()),
                addresses.getCount() == 0 ? 0 : addresses.getMin(),
                addresses.getCount() == 0 ? 0 : addresses.getMax(),
                heap.contains("ZHeap") || heap.contains("Shenandoah"));
    }
}
