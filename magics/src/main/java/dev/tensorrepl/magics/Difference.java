package dev.tensorrepl.magics;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The buffers that appeared and those that went between two moments, by where they were made. */
record Difference(List<Places.Share> appeared, List<Places.Share> went, long net) {
    private static final int MOST_PLACES = 8;

    static Difference between(Capture before, Capture after) {
        return new Difference(onlyIn(after, before), onlyIn(before, after), after.allocated() - before.allocated());
    }

    /** @param now tells who holds what appeared */
    Display display(Holders now, boolean all) {
        List<Display.Finding> findings = new ArrayList<>();
        addFindings(findings, appeared, 1, now, all);
        addFindings(findings, went, -1, now, all);
        return new Display.Findings(findings);
    }

    Json json(Json report, Holders now) {
        return report.with("net", net)
                .with(
                        "appeared",
                        appeared.stream()
                                .map(share -> share.json().with("held_by", now.paths(share.blocks())))
                                .toList())
                .with("went", went.stream().map(Places.Share::json).toList());
    }

    private static void addFindings(
            List<Display.Finding> findings, List<Places.Share> shares, int sign, Holders now, boolean all) {
        int shown = all ? shares.size() : Math.min(MOST_PLACES, shares.size());
        for (Places.Share share : shares.subList(0, shown)) {
            List<String> paths = sign > 0 ? now.paths(share.blocks()) : List.of();
            String count = Words.count(share.blocks().size(), "buffer");
            String held = paths.isEmpty() ? "" : "held by " + Words.some(paths, 3);
            findings.add(new Display.Finding(
                    Words.change(sign * Words.size(share.blocks())),
                    count,
                    sign > 0 ? held : "freed",
                    List.of(new Display.Detail("made in " + share.label(), share.code(), true))));
        }
        if (shown < shares.size()) {
            long rest = shares.stream()
                    .skip(shown)
                    .mapToLong(share -> Words.size(share.blocks()))
                    .sum();
            findings.add(new Display.Finding(
                    Words.change(sign * rest),
                    Words.count(shares.size() - shown, "other place"),
                    "--all lists them",
                    List.of()));
        }
    }

    private static List<Places.Share> onlyIn(Capture snapshot, Capture other) {
        Set<Long> serials = other.allocatedBlocks().map(BlockInfo::serial).collect(toSet());
        return Places.of(
                snapshot.allocatedBlocks()
                        .filter(block -> !serials.contains(block.serial()))
                        .toList(),
                BlockInfo::madeAt);
    }
}
