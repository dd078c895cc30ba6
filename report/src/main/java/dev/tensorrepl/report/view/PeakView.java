package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import java.util.ArrayList;
import java.util.List;

/** What was alive at a peak, by the line that made it. */
public final class PeakView {
    private static final int MAX_PLACES = 8;

    private PeakView() {}

    public static Display display(Peak peak, boolean all) {
        if (peak.bytes() == 0) {
            return Display.text(peak.device() + ": nothing has been allocated since the peak was last reset");
        }
        Place at = peak.at();
        return Display.group(
                Display.text(peak.device() + ": peak " + amount(peak) + " allocated"
                        + (at == null ? "" : ", reached in " + at.label() + "  " + PlainText.cut(at.code(), 60))
                        + "\n"),
                new Display.Findings(findings(peak.parts(), all)),
                reason(peak));
    }

    public static Json json(Peak peak) {
        return Json.about(peak.device())
                .withAll(figures(peak))
                .with("at", Places.json(peak.at()))
                .with("entries", entries(peak.parts()));
    }

    static List<Json> entries(List<Peak.Part> parts) {
        return Places.of(parts, Allocation::madeAt).stream()
                .map(share -> new Json()
                        .with("bytes", share.bytes())
                        .with("buffers", share.buffers())
                        .with("made", List.of(share.json())))
                .toList();
    }

    public static Json figures(Peak peak) {
        return new Json()
                .with("peak", peak.bytes())
                .with("exact", peak.isExact())
                .with("peak_at_least", peak.atLeast());
    }

    /** A figure, or a range. */
    public static String amount(Peak peak) {
        String low = Bytes.format(peak.atLeast());
        String high = Bytes.format(peak.bytes());
        if (peak.isExact()) {
            return high;
        }
        return low.equals(high)
                ? Words.number(peak.atLeast()) + " B to " + Words.number(peak.bytes()) + " B"
                : low + " to " + high;
    }

    /** Why it is a range, or nothing. */
    public static Display reason(Peak peak) {
        return peak.isExact()
                ? Display.group()
                : Display.text(
                        "The peak is a range, because tensors that only the collector frees, such as those in lists and fields,\n"
                                + "may have been dead by then. %%memit collects at each new peak for as long as it can afford to.");
    }

    /** The largest first, and the rest in one. */
    private static List<Display.Finding> findings(List<Peak.Part> blocks, boolean all) {
        List<Places.Share<Peak.Part>> shares = Places.of(blocks, Allocation::madeAt);
        int shown = all || shares.size() <= MAX_PLACES + 1 ? shares.size() : MAX_PLACES;
        List<Display.Finding> findings = new ArrayList<>();
        for (Places.Share<Peak.Part> share : shares.subList(0, shown)) {
            findings.add(new Display.Finding(
                    Bytes.format(share.bytes()),
                    Words.count(share.buffers(), "buffer"),
                    "",
                    share.details("made in ", all)));
        }
        if (shown < shares.size()) {
            long rest =
                    shares.stream().skip(shown).mapToLong(Places.Share::bytes).sum();
            findings.add(new Display.Finding(
                    Bytes.format(rest), Words.count(shares.size() - shown, "other place"), "--all lists them"));
        }
        return findings;
    }
}
