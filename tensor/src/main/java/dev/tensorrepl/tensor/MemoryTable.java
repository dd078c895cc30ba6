package dev.tensorrepl.tensor;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Capture;
import java.util.Comparator;

/** ArrayFire's table of buffers, as {@code printMemInfo()} prints it. */
final class MemoryTable {
    private static final String RULE = "-".repeat(57) + "\n";

    private MemoryTable() {}

    static String of(Capture capture) {
        StringBuilder table = new StringBuilder("Memory Info\n" + RULE)
                .append("|     POINTER      |    SIZE    |  AF LOCK  | USER LOCK |\n")
                .append(RULE);
        capture.blocks()
                .sorted(Comparator.comparing(Capture.BlockInfo::isFree))
                .forEach(block -> table.append(String.format(
                        "|%16s  | %10s | %9s | %9s |\n",
                        Bytes.pointer(block.address()),
                        Bytes.formatLikeArrayFire(block.size()),
                        block.owned() ? "Yes" : "No",
                        block.userLocked() ? "Yes" : "No")));
        return table.append(RULE).toString();
    }
}
