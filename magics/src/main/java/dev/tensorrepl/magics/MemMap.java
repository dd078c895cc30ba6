package dev.tensorrepl.magics;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.PlainText;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Draws segments and their blocks. */
final class MemMap implements Magic {
    private static final int MOST_SEGMENTS = 20;
    private static final List<String> LEGEND = List.of("tensor", "user lock", "trapped", "reusable");

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_map",
                "[--all] " + Options.USUAL,
                "Draws the segments and the blocks in them",
                "A segment goes back to the system only when all of it is free. Those with most free bytes come first.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.ONE_HOLDER);
        if (options.json()) {
            return Words.totals(options.report(), holders.capture())
                    .with("segments", json(holders))
                    .display();
        }
        return display(holders, options.all() ? Integer.MAX_VALUE : MOST_SEGMENTS);
    }

    static Display display(Holders holders, int mostSegments) {
        List<Capture.SegmentInfo> segments = holders.capture().segments().stream()
                .sorted(comparingLong((Capture.SegmentInfo segment) -> -free(segment))
                        .thenComparingLong(segment -> -segment.size()))
                .toList();
        List<Capture.SegmentInfo> rest = segments.stream().skip(mostSegments).toList();
        String omitted = Words.count(rest.size(), "more segment") + " of "
                + Bytes.format(
                        rest.stream().mapToLong(Capture.SegmentInfo::size).sum()) + ", with "
                + Bytes.format(rest.stream().mapToLong(MemMap::free).sum()) + " free; %mem_map --all draws them.";
        return Display.group(
                Display.text(Words.totals(holders.capture()) + ", in " + Words.count(segments.size(), "segment")),
                segments.isEmpty()
                        ? Display.group()
                        : new Display.Bars(
                                LEGEND,
                                segments.stream()
                                        .limit(mostSegments)
                                        .map(segment -> bar(holders, segment))
                                        .toList()),
                rest.isEmpty() ? Display.group() : Display.text(omitted));
    }

    static List<Json> json(Holders holders) {
        return holders.capture().segments().stream()
                .map(segment -> new Json()
                        .with("pointer", Bytes.pointer(segment.address()))
                        .with("size", segment.size())
                        .with("pool", segment.pool().name().toLowerCase(Locale.ROOT))
                        .with(
                                "blocks",
                                segment.blocks().stream()
                                        .map(block -> MemInfo.json(holders, block))
                                        .toList()))
                .toList();
    }

    private static Display.Bar bar(Holders holders, Capture.SegmentInfo segment) {
        List<Display.Stretch> stretches = new ArrayList<>();
        for (BlockInfo block : segment.blocks()) {
            int kind = block.userLocked() ? 1 : block.owned() ? 0 : segment.isIdle() ? 3 : 2;
            boolean continues = !stretches.isEmpty() && stretches.getLast().kind() == kind;
            stretches.add(new Display.Stretch(
                    kind, block.size() + (continues ? stretches.removeLast().size() : 0)));
        }
        String label = Bytes.pointer(segment.address()) + String.format("%11s", Bytes.format(segment.size()));
        return new Display.Bar(label, stretches, PlainText.cut(Words.some(holders.paths(segment.blocks()), 2), 40));
    }

    private static long free(Capture.SegmentInfo segment) {
        return segment.blocks().stream()
                .filter(BlockInfo::isFree)
                .mapToLong(BlockInfo::size)
                .sum();
    }
}
