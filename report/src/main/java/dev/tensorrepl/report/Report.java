package dev.tensorrepl.report;

import dev.tensorrepl.memory.Capture;
import java.util.List;
import java.util.Map;

/**
 * Why an allocator's bytes, or some of them, are reserved. It refers to none of the program's objects.
 *
 * @param classes the bytes of each kind, which add up to those that the report is about
 * @param findings the allocated blocks, the largest finding first
 * @param caveats what a reader has to know of how it was made, in sentences
 */
public record Report(
        Capture capture,
        Map<MemoryKind, Long> classes,
        List<Finding> findings,
        Holdings holdings,
        List<String> caveats) {

    /** The bytes that the report is about, of all kinds together. */
    public long bytes() {
        return classes.values().stream().mapToLong(Long::longValue).sum();
    }

    public long bytes(MemoryKind kind) {
        return classes.getOrDefault(kind, 0L);
    }

    /** Whether its tensors count toward RSS. */
    public boolean isOnHost() {
        return capture.device().equals("cpu");
    }
}
