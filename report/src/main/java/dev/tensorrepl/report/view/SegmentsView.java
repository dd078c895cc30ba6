package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Segments as bars, with the blocks in them. Those with most free bytes come first. */
public final class SegmentsView {
    private static final int MAX_SEGMENTS = 20;
    private static final List<String> LEGEND = List.of("tensor", "user lock", "trapped", "reusable");

    private SegmentsView() {}

    /** The whole report of a magic. */
    public static Display of(Report report, boolean json, boolean all) {
        return json
                ? Totals.json(report.capture()).with("segments", json(report)).display()
                : display(report, all ? Integer.MAX_VALUE : MAX_SEGMENTS);
    }

    public static Display display(Report report, int maxSegments) {
        List<Capture.SegmentInfo> segments = report.capture().segments().stream()
                .sorted(comparingLong((Capture.SegmentInfo segment) -> -free(segment))
                        .thenComparingLong(segment -> -segment.size()))
                .toList();
        List<Capture.SegmentInfo> rest = segments.stream().skip(maxSegments).toList();
        String omitted = Words.count(rest.size(), "more segment") + " of "
                + Bytes.format(
                        rest.stream().mapToLong(Capture.SegmentInfo::size).sum()) + ", with "
                + Bytes.format(rest.stream().mapToLong(SegmentsView::free).sum()) + " free; %mem_map --all draws them.";
        return Display.group(
                Display.text(Totals.line(report.capture()) + ", in " + Words.count(segments.size(), "segment")),
                segments.isEmpty()
                        ? Display.group()
                        : new Display.Bars(
                                LEGEND,
                                segments.stream()
                                        .limit(maxSegments)
                                        .map(segment -> bar(report, segment))
                                        .toList()),
                rest.isEmpty() ? Display.group() : Display.text(omitted));
    }

    public static List<Json> json(Report report) {
        return report.capture().segments().stream()
                .map(segment -> new Json()
                        .with("pointer", Bytes.pointer(segment.address()))
                        .with("size", segment.size())
                        .with("pool", segment.pool().name().toLowerCase(Locale.ROOT))
                        .with("blocks", BlocksView.json(report.holdings(), segment.blocks())))
                .toList();
    }

    private static Display.Bar bar(Report report, Capture.SegmentInfo segment) {
        List<Display.Stretch> stretches = new ArrayList<>();
        for (BlockInfo block : segment.blocks()) {
            int kind = block.userLocked() ? 1 : block.owned() ? 0 : segment.isIdle() ? 3 : 2;
            boolean continues = !stretches.isEmpty() && stretches.getLast().kind() == kind;
            stretches.add(new Display.Stretch(
                    kind, block.size() + (continues ? stretches.removeLast().size() : 0)));
        }
        String label = Bytes.pointer(segment.address()) + String.format("%11s", Bytes.format(segment.size()));
        return new Display.Bar(
                label, stretches, PlainText.cut(Words.some(report.holdings().paths(segment.blocks()), 2), 40));
    }

    private static long free(Capture.SegmentInfo segment) {
        return segment.blocks().stream()
                .filter(BlockInfo::isFree)
                .mapToLong(BlockInfo::size)
                .sum();
    }
}
