package dev.tensorrepl.report;

import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import java.util.List;
import java.util.Map;

/**
 * Why a capture's bytes, or some of them, are reserved. It refers to none of the program's objects.
 *
 * @param classes the bytes of every cause, which add up to those that the report is about
 * @param entries the allocated blocks, the largest entry first
 * @param caveats what a reader has to know of how it was made, in sentences
 */
public record Report(
        Capture capture, Map<Cause, Long> classes, List<Entry> entries, Holdings holdings, List<String> caveats) {

    /**
     * Blocks with one cause, the same roots and like paths.
     *
     * @param paths those that hold the blocks, or else a few words on why there is none
     * @param explained whether it is known what holds them
     * @param fixes the gentlest first; empty if there is none, or none was asked for
     */
    public record Entry(
            Cause cause,
            List<BlockInfo> blocks,
            List<String> paths,
            boolean explained,
            String remark,
            List<Fix> fixes) {
        /** The bytes that were asked for. */
        public long requested() {
            return blocks.stream().mapToLong(BlockInfo::requested).sum();
        }

        /** With their rounding. */
        public long allocated() {
            return Capture.size(blocks);
        }
    }

    /** All that the report is about. */
    public long bytes() {
        return classes.values().stream().mapToLong(Long::longValue).sum();
    }

    public long bytes(Cause cause) {
        return classes.getOrDefault(cause, 0L);
    }
}
