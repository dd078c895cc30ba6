package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** The reports of a session, for a recording. It names no holders, so lines stand in their place. */
public final class RecordingView {

    private RecordingView() {}

    /** A report on the state at the end, with a finding for each line. */
    public static Report report(Recording recording) {
        Capture capture = recording.capture();
        List<BlockInfo> blocks = capture.allocatedBlocks().toList();
        Map<Long, List<String>> words = new HashMap<>();
        blocks.forEach(block -> words.put(
                block.serial(), recording.holders().getOrDefault(block.address(), List.of(made(block.madeAt())))));
        Holdings holdings = new Holdings(Map.of(), words);
        List<Finding> entries = Places.of(blocks, BlockInfo::madeAt).stream()
                .map(share -> Finding.unheld(
                        MemoryKind.HELD,
                        share.blocks().stream().mapToLong(BlockInfo::requested).sum(),
                        holdings.paths(share.blocks()),
                        Words.count(share.buffers(), "buffer"),
                        share.blocks()))
                .toList();
        long idle = recording.releasable();
        long requested = recording.end().requested();
        return new Report(
                capture,
                Map.of(
                        MemoryKind.HELD,
                        requested,
                        MemoryKind.ROUNDING,
                        capture.allocated() - requested,
                        MemoryKind.REUSABLE,
                        idle,
                        MemoryKind.TRAPPED,
                        capture.reserved() - capture.allocated() - idle),
                entries,
                holdings,
                List.of());
    }

    /** Every byte that was reserved at the end. A line leads where the file names no holder. */
    static List<Finding> atEnd(Recording recording) {
        Report report = report(recording);
        List<Peak.Part> parts = recording
                .end()
                .alive()
                .map(block -> new Peak.Part(block.place(), block.requested(), 1))
                .toList();
        List<Finding> findings = recording.holders().isEmpty() ? Places.findings(parts) : report.findings();
        return WhyView.findings(
                new Report(report.capture(), report.classes(), findings, report.holdings(), List.of()),
                "in free segments or pages, which emptying the cache returns",
                recording.end().privatePools().isEmpty()
                        ? "reusable, but in partly used segments"
                        : "free, but in private pools or partly used segments");
    }

    public static Display peak(Recording recording, boolean all) {
        PeaksAndFailures.Moment peak = PeaksAndFailures.of(recording).peak();
        return Verbosity.fit(
                all,
                verbosity -> Display.group(
                        Display.text(recording.device() + ": peak " + Bytes.format(peak.requested()) + " alive"
                                + reached(peak) + "\n"),
                        caveat(recording),
                        new FindingsView(Audience.REPL, verbosity).display(Places.findings(peak.alive()))));
    }

    public static Json peakJson(Recording recording) {
        PeaksAndFailures.Moment peak = PeaksAndFailures.of(recording).peak();
        return PeakView.json(
                new Peak(recording.device(), peak.requested(), peak.requested(), peak.at(), peak.alive()),
                Optional.empty());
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
                report.bytes(MemoryKind.TRAPPED),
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
        return recording.setup().caveat().map(Display::paragraph).orElseGet(Display::group);
    }

    static String reached(PeaksAndFailures.Moment moment) {
        return moment.at() == null ? "" : ", reached in " + moment.at().label();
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
