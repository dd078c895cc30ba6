package dev.tensorrepl.report.view;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.report.Cause;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The reports of a session, for a recording. It names no holders, so lines stand in their place. */
public final class RecordingView {
    private static final int MAX_LINES = 8;

    private RecordingView() {}

    /** Of the state at the end, with an entry for each line. */
    public static Report report(Recording recording) {
        Capture capture = recording.capture();
        List<BlockInfo> blocks = capture.allocatedBlocks().toList();
        Map<Long, List<String>> words = new HashMap<>();
        blocks.forEach(block -> words.put(
                block.serial(), recording.holders().getOrDefault(block.address(), List.of(made(block.madeAt())))));
        Holdings holdings = new Holdings(Map.of(), words);
        List<Report.Entry> entries = Places.of(blocks, BlockInfo::madeAt).stream()
                .map(share -> new Report.Entry(
                        Cause.HELD,
                        share.blocks(),
                        holdings.paths(share.blocks()),
                        true,
                        Words.count(share.buffers(), "buffer"),
                        List.of()))
                .toList();
        long idle = recording.releasable();
        long requested = recording.end().requested();
        return new Report(
                capture,
                Map.of(
                        Cause.HELD,
                        requested,
                        Cause.ROUNDING,
                        capture.allocated() - requested,
                        Cause.REUSABLE,
                        idle,
                        Cause.TRAPPED,
                        capture.reserved() - capture.allocated() - idle),
                entries,
                holdings,
                List.of());
    }

    /** Every byte that was reserved at the end. */
    public static Display why(Recording recording, boolean all) {
        Report report = report(recording);
        List<Peak.Part> parts = recording
                .end()
                .alive()
                .map(block -> new Peak.Part(block.place(), block.requested(), 1))
                .toList();
        Map<Line, List<String>> holders = recording
                .end()
                .alive()
                .collect(Collectors.groupingBy(
                        block -> block.place().alone(),
                        Collectors.flatMapping(
                                block -> recording.holders().getOrDefault(block.address(), List.of()).stream(),
                                Collectors.toList())));
        List<Display.Finding> findings =
                new ArrayList<>(lines(parts, MAX_LINES, all, line -> holders.getOrDefault(line.alone(), List.of())));
        new TreeMap<>(Map.of(
                        Cause.ROUNDING,
                        "blocks are a little larger than what was asked for",
                        Cause.REUSABLE,
                        "in free segments or pages, which emptying the cache returns",
                        Cause.TRAPPED,
                        recording.end().privatePools().isEmpty()
                                ? "reusable, but in partly used segments"
                                : "free, but in private pools or partly used segments"))
                .forEach((cause, remark) -> {
                    if (report.bytes(cause) > 0) {
                        findings.add(new Display.Finding(Bytes.format(report.bytes(cause)), cause.key(), remark));
                    }
                });
        return WhyView.page(Totals.line(report.capture()), findings, List.of());
    }

    public static Display peak(Recording recording, boolean all) {
        PeaksAndFailures peaks = PeaksAndFailures.of(recording);
        return Display.group(
                Display.text(recording.device() + ": peak "
                        + Bytes.format(peaks.peak().requested()) + " alive" + reached(peaks.peak()) + "\n"),
                caveat(recording),
                new Display.Findings(lines(peaks.peak().alive(), MAX_LINES, all)));
    }

    public static Json peakJson(Recording recording) {
        PeaksAndFailures.Moment peak = PeaksAndFailures.of(recording).peak();
        return PeakView.json(new Peak(recording.device(), peak.requested(), peak.requested(), peak.at(), peak.alive()));
    }

    public static Display summary(Recording recording) {
        Map<String, Long> stats = stats(recording);
        return Display.group(
                Display.text(recording.device() + ": out-of-memory errors " + stats.get("num_ooms")
                        + "; peaks and totals are those of the trace"),
                caveat(recording),
                CountersView.table(stats, false));
    }

    /** Those of PyTorch's counters that a recording tells. It has no sizes of the blocks that are gone. */
    public static Map<String, Long> stats(Recording recording) {
        Report report = report(recording);
        Map<String, Long> stats = new TreeMap<>(Map.of(
                "allocated_bytes.all.current",
                report.capture().allocated(),
                "inactive_split_bytes.all.current",
                report.bytes(Cause.TRAPPED),
                "segment.all.current",
                (long) recording.end().segments().size(),
                "num_ooms",
                (long) PeaksAndFailures.of(recording).failures().size()));
        DeviceTrace trace = recording.trace();
        count(
                stats,
                Stat.REQUESTED_BYTES,
                recording.start().requested(),
                trace,
                event -> trace.action(event).requests() * trace.size(event));
        count(
                stats,
                Stat.RESERVED_BYTES,
                recording.start().reserved(),
                trace,
                event -> trace.action(event).reserves() * trace.size(event));
        count(
                stats,
                Stat.ALLOCATION,
                recording.start().alive().count(),
                trace,
                event -> trace.action(event).requests());
        return stats;
    }

    static Display caveat(Recording recording) {
        return recording.setup().caveat().map(ReplayView::paragraph).orElseGet(Display::group);
    }

    static String reached(PeaksAndFailures.Moment moment) {
        return moment.at() == null ? "" : ", reached in " + moment.at().label();
    }

    /** What is alive, by line, the largest first. */
    static List<Display.Finding> lines(List<Peak.Part> alive, int most, boolean all) {
        return lines(alive, most, all, _ -> List.of());
    }

    private static List<Display.Finding> lines(
            List<Peak.Part> alive, int most, boolean all, Function<Line, List<String>> holdersOf) {
        List<Places.Share<Peak.Part>> shares = Places.of(alive, Peak.Part::madeAt);
        int shown = all || shares.size() <= most + 1 ? shares.size() : most;
        List<Display.Finding> findings = new ArrayList<>();
        for (Places.Share<Peak.Part> share : shares.subList(0, shown)) {
            Line line = (Line) requireNonNull(share.place());
            List<Display.Detail> details = new ArrayList<>(share.calls(all));
            List<String> holders = holdersOf.apply(line);
            if (!holders.isEmpty()) {
                details.add(new Display.Detail("held by", Words.some(holders, all ? holders.size() : 3)));
            }
            if (all) {
                details.addAll(Places.details("called in ", share.callers(), true));
            }
            findings.add(new Display.Finding(
                    Bytes.format(share.bytes()),
                    line.label(),
                    Words.count(share.buffers(), "buffer") + where(line),
                    details));
        }
        if (shown < shares.size()) {
            findings.add(new Display.Finding(
                    Bytes.format(shares.stream()
                            .skip(shown)
                            .mapToLong(Places.Share::bytes)
                            .sum()),
                    Words.count(shares.size() - shown, "other place"),
                    "--all lists them"));
        }
        return findings;
    }

    static String where(Line line) {
        return line.code().isEmpty() ? "" : (line.isCode() ? ", in " : "; ") + PlainText.cut(line.code(), 120);
    }

    static String made(@Nullable Place place) {
        return place instanceof Line line && line.isCode() ? "made in " + line.label() : Places.label(place);
    }

    private static void count(
            Map<String, Long> stats, Stat stat, long start, DeviceTrace trace, IntToLongFunction change) {
        long current = start;
        long peak = start;
        long added = 0;
        for (int event = 0; event < trace.length(); event++) {
            long amount = change.applyAsLong(event);
            current += amount;
            added += Math.max(0, amount);
            peak = Math.max(peak, current);
        }
        Map.of("current", current, "peak", peak, "allocated", added, "freed", start + added - current)
                .forEach((metric, value) -> stats.put(stat.key() + ".all." + metric, value));
    }
}
