package dev.tensorrepl.memory.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** The jemalloc that has replaced {@code malloc} in this process, which is asked through its {@code mallctl}. */
record Jemalloc(MemorySegment mallctl) {
    /** The index that stands for all arenas. */
    private static final int ALL = 4096;

    /** Without native access, the JVM warns of this call, or refuses it. */
    static Optional<Jemalloc> find() {
        try {
            return Libc.findPreloaded("mallctl").map(Jemalloc::new).filter(found -> found.read("stats.allocated") > 0);
        } catch (LinkageError refused) {
            return Optional.empty();
        }
    }

    CHeap.Usage usage() {
        // Statistics stay as they are until the epoch is written.
        try (Arena arena = Arena.ofConfined()) {
            control("epoch", 0, 0, arena.allocate(JAVA_LONG).address());
        }
        long allocated = read("stats.allocated");
        return new CHeap.Usage(allocated, 0, Math.max(0, read("stats.active") - allocated) + purgeable());
    }

    /** The bytes of whole free pages that it still keeps, as of the last call of {@link #usage}. */
    long purgeable() {
        return (read("stats.arenas." + ALL + ".pdirty") + read("stats.arenas." + ALL + ".pmuzzy"))
                * read("arenas.page");
    }

    void purge() {
        control("thread.tcache.flush", 0, 0, 0);
        control("arena." + ALL + ".purge", 0, 0, 0);
    }

    /** Returns 0 for a figure that this build lacks. */
    private long read(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(JAVA_LONG);
            control(
                    name,
                    value.address(),
                    arena.allocateFrom(JAVA_LONG, Long.BYTES).address(),
                    0);
            return value.get(JAVA_LONG, 0);
        }
    }

    private void control(String name, long oldValue, long oldSize, long newValue) {
        try (Arena arena = Arena.ofConfined()) {
            long newSize = newValue == 0 ? 0 : Long.BYTES;
            Libc.call(mallctl, arena.allocateFrom(name).address(), oldValue, oldSize, newValue, newSize);
        }
    }
}
