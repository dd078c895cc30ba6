package dev.tensorrepl.report;

import dev.tensorrepl.holders.offheap.NativeBlock;
import java.util.Locale;

/** The kinds of memory, besides tensors, that have holders. */
public enum MemoryKind {
    JAVA_HEAP("Java objects"),
    DIRECT_BUFFER("direct buffers"),
    MAPPED_FILE("mapped files"),
    ARENA("arenas"),
    NATIVE("native memory");

    public final String title;

    MemoryKind(String title) {
        this.title = title;
    }

    public static MemoryKind of(NativeBlock block) {
        return valueOf(block.sort.kind().name());
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }
}
