package dev.tensorrepl.memory.gc;

import dev.tensorrepl.common.Jvm;
import java.util.Optional;
import java.util.regex.Pattern;

/** The size of the Java heap, and where it lies. */
public final class JavaHeap {
    private static final Pattern HEX = Pattern.compile("0x(\\p{XDigit}+)");

    /** Its end is just past the highest address. */
    public record Range(long start, long end) {}

    private JavaHeap() {}

    public static long used() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    /** Runs a full collection of the caller's, after which the heap keeps no room to spare. */
    public static synchronized void shrinkingIn(Runnable collection) {
        long least = Jvm.number("MinHeapFreeRatio");
        long most = Jvm.number("MaxHeapFreeRatio");
        Jvm.set("MinHeapFreeRatio", 0);
        Jvm.set("MaxHeapFreeRatio", 0);
        try {
            collection.run();
        } finally {
            Jvm.set("MaxHeapFreeRatio", most);
            Jvm.set("MinHeapFreeRatio", least);
        }
    }

    /** Only a diagnostic command tells the heap's addresses, and not for every collector. */
    public static Optional<Range> range() {
        return Jvm.command("gcHeapInfo")
                .map(info -> HEX.matcher(info)
                        .results()
                        .mapToLong(hex -> Long.parseLong(hex.group(1), 16))
                        .summaryStatistics())
                .filter(addresses -> addresses.getCount() > 1)
                .map(addresses -> new Range(addresses.getMin(), addresses.getMax()));
    }
}
