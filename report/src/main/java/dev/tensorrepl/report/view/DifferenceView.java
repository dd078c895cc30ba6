package dev.tensorrepl.report.view;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The buffers that appeared and those that went between two moments, by where they were made. */
public final class DifferenceView {
    private static final int MAX_PLACES = 8;

    private final List<Places.Share<BlockInfo>> appeared;
    private final List<Places.Share<BlockInfo>> went;
    private final Holdings holdings;
    private final long net;

    public DifferenceView(Capture before, Report after) {
        appeared = onlyIn(after.capture(), before);
        went = onlyIn(before, after.capture());
        holdings = after.holdings();
        net = after.capture().allocated() - before.allocated();
    }

    public long net() {
        return net;
    }

    public Display display(boolean all) {
        List<Display.Finding> findings = new ArrayList<>();
        addFindings(findings, appeared, 1, all);
        addFindings(findings, went, -1, all);
        return new Display.Findings(findings);
    }

    public Json json() {
        return new Json()
                .with("net", net)
                .with(
                        "appeared",
                        appeared.stream()
                                .map(share -> share.json().with("held_by", holders(share)))
                                .toList())
                .with("went", went.stream().map(Places.Share::json).toList());
    }

    /** A file has a block's line where it knows no holder. */
    private List<String> holders(Places.Share<BlockInfo> share) {
        return holdings.paths(share.blocks()).stream()
                .filter(path -> !path.equals(RecordingView.made(share.place())))
                .toList();
    }

    private void addFindings(
            List<Display.Finding> findings, List<Places.Share<BlockInfo>> shares, int sign, boolean all) {
        int shown = all ? shares.size() : Math.min(MAX_PLACES, shares.size());
        for (Places.Share<BlockInfo> share : shares.subList(0, shown)) {
            List<String> paths = sign > 0 ? holders(share) : List.of();
            String held = paths.isEmpty() ? "" : "held by " + Words.some(paths, 3);
            findings.add(new Display.Finding(
                    Bytes.formatChange(sign * share.bytes()),
                    Words.count(share.blocks().size(), "buffer"),
                    sign > 0 ? held : "freed",
                    share.details("made in ", all)));
        }
        if (shown < shares.size()) {
            findings.add(new Display.Finding(
                    Bytes.formatChange(sign
                            * shares.stream()
                                    .skip(shown)
                                    .mapToLong(Places.Share::bytes)
                                    .sum()),
                    Words.count(shares.size() - shown, "other place"),
                    "--all lists them"));
        }
    }

    private static List<Places.Share<BlockInfo>> onlyIn(Capture capture, Capture other) {
        Set<Long> serials = other.allocatedBlocks().map(BlockInfo::serial).collect(toSet());
        return Places.of(
                capture.allocatedBlocks()
                        .filter(block -> !serials.contains(block.serial()))
                        .toList(),
                BlockInfo::madeAt);
    }
}
