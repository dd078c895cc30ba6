package dev.tensorrepl.report;

import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import java.util.List;
import java.util.Set;

/**
 * Memory of one kind that is held in one way: tensors, Java objects, native blocks, or what a line of a snapshot made.
 *
 * @param bytes those that were asked for; in a comparison, their change
 * @param resident the part that counts toward RSS, which is not measured for tensors
 * @param paths those that hold it, or else a few words on why there is none
 * @param made its blocks, or the places where it grew; empty where nothing records that
 * @param fixes the gentlest first; empty if there is none, or none was asked for
 * @param minor whether it is too small or too usual to show unasked
 */
public record Finding(
        MemoryKind kind,
        long bytes,
        long resident,
        List<String> paths,
        Set<Root> roots,
        String remark,
        List<? extends Allocation> made,
        List<Fix> fixes,
        boolean minor) {

    /** For memory that no root is known to hold, and that has no fix. */
    public static Finding unheld(MemoryKind kind, long bytes, String subject, String remark) {
        return unheld(kind, bytes, List.of(subject), remark, List.of());
    }

    public static Finding unheld(
            MemoryKind kind, long bytes, List<String> subjects, String remark, List<? extends Allocation> made) {
        return new Finding(kind, bytes, bytes, subjects, Set.of(), remark, made, List.of(), false);
    }

    public static long bytes(List<Finding> findings) {
        return findings.stream().mapToLong(Finding::bytes).sum();
    }

    /** The allocator's blocks that it consists of, of which other memory has none. */
    public List<BlockInfo> blocks() {
        return made.stream()
                .filter(BlockInfo.class::isInstance)
                .map(BlockInfo.class::cast)
                .toList();
    }

    /** The same, with the whole size of its blocks for its bytes. */
    public Finding withRounding() {
        long size = kind.isOfAllocator() && !made.isEmpty() ? Capture.size(made) : bytes;
        return new Finding(kind, size, resident, paths, roots, remark, made, fixes, minor);
    }
}
