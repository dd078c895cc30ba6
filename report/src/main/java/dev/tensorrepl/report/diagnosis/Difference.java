package dev.tensorrepl.report.diagnosis;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import java.util.List;
import java.util.Set;

/**
 * How memory has changed between two analyses of one source.
 *
 * @param net the change of the first device's allocated bytes
 * @param appeared its new blocks, apart for each holder
 * @param holdings who holds those
 * @param others the changes of all other kinds of memory, for each root, with the paths at which most of each is
 */
public record Difference(
        long net, List<List<BlockInfo>> appeared, List<BlockInfo> went, Holdings holdings, List<Finding> others) {

    /** An earlier moment, with its paths as text. An analysis has their classes, and would keep those from unloading. */
    public static final class Start {
        private final Capture capture;
        private final ProcessDifference process;

        public Start(Analysis analysis) {
            capture = analysis.first().capture();
            process = new ProcessDifference(analysis.process());
        }
    }

    public static Difference between(Analysis before, Analysis after, long least) {
        return between(new Start(before), after, least);
    }

    /** Changes of other memory than tensors are listed from {@code least} bytes on. */
    public static Difference between(Start before, Analysis after, long least) {
        Capture earlier = before.capture;
        Report later = after.first();
        Set<Long> old = serials(earlier);
        Set<Long> left = serials(later.capture());
        return new Difference(
                later.capture().allocated() - earlier.allocated(),
                later.findings().stream()
                        .map(finding -> finding.blocks().stream()
                                .filter(block -> !old.contains(block.serial()))
                                .toList())
                        .filter(blocks -> !blocks.isEmpty())
                        .toList(),
                earlier.allocatedBlocks()
                        .filter(block -> !left.contains(block.serial()))
                        .toList(),
                later.holdings(),
                before.process.to(after.process(), least));
    }

    private static Set<Long> serials(Capture capture) {
        return capture.allocatedBlocks().map(BlockInfo::serial).collect(toSet());
    }
}
