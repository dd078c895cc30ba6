package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.tensor.repl.Internals;

/** The pinned host memory that accelerators keep for transfers. */
public final class Staging {
    private Staging() {}

    public static long reserved() {
        return Internals.openDevices().stream()
                .flatMap(device -> Internals.backend(device).staging().stream())
                .distinct()
                .mapToLong(allocator -> allocator.current(Stat.RESERVED_BYTES))
                .sum();
    }

    /** A line on this memory, if there is any. */
    public static Display note() {
        long bytes = reserved();
        return bytes == 0
                ? Display.group()
                : Display.text("\nThe host has " + Bytes.format(bytes)
                        + " pinned for transfers; %gc returns it to the system.");
    }
}
