package dev.tensorrepl.report.view;

import static dev.tensorrepl.common.Bytes.format;
import static dev.tensorrepl.report.view.ReplayView.paragraph;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.explain.Growth;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.SequencedMap;
import java.util.stream.Stream;

/** The answer for a snapshot: on one screen, as JSON, or as a page. */
public final class ExplanationView {
    private static final int LINES_AT_PEAK = 5;
    private static final int LINES_ELSEWHERE = 3;
    private static final int LINES_IN_PAGE = 12;
    private static final int MAX_FAILURES = 2;
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm 'UTC'", Locale.ROOT).withZone(ZoneOffset.UTC);

    private final Explanation explanation;
    private final Recording recording;
    private final PeaksAndFailures peaks;
    private final List<Integer> otherDevices;

    public ExplanationView(Explanation explanation, List<Integer> otherDevices) {
        this.explanation = explanation;
        this.recording = explanation.recording();
        this.peaks = explanation.peaks();
        this.otherDevices = otherDevices;
    }

    public Display display(boolean all) {
        return Display.paragraphs(Stream.of(
                        heading(),
                        peak(LINES_AT_PEAK, all),
                        failures(all),
                        growth(all),
                        paragraph("Verdict: " + explanation.verdict().text()),
                        replay(),
                        advice())
                .filter(part -> !part.leaves().isEmpty())
                .toList());
    }

    /** It needs no script or network, and its size does not depend on the trace's. */
    public String page(String file, Instant now) {
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put("Verdict", Display.group(paragraph(explanation.verdict().text()), heading(), advice()));

        sections.put("Memory over time, by line", new TraceChart(recording).byLine());
        sections.put("At the peak", peak(LINES_IN_PAGE, false));
        sections.put("Running out", failures(false));
        sections.put("Growth", growth(false));
        sections.put("Allocator settings", replay());
        sections.put(
                "About this page",
                Display.text("Made by tensor-repl explain on " + TIME.format(now)
                        + recording
                                .trace()
                                .time()
                                .map(time -> ", from a trace that ends on " + TIME.format(time))
                                .orElse("")
                        + "."));
        sections.values().removeIf(section -> section.leaves().isEmpty());
        return Html.page("Memory in " + PlainText.line(file), sections);
    }

    public Json json() {
        PeaksAndFailures.Moment peak = peaks.peak();
        return Totals.json(recording.capture())
                .with("other_devices", otherDevices)
                .with("caveats", recording.setup().caveat().stream().toList())
                .with("allocations", recording.trace().allocations())
                .with(
                        "verdict",
                        new Json()
                                .with("kind", explanation.verdict().kind().key())
                                .with("text", explanation.verdict().text()))
                .with(
                        "peak",
                        new Json()
                                .with("reserved", peaks.peakReserved())
                                .with("requested", peak.requested())
                                .with("at", Places.json(peak.at()))
                                .with("entries", PeakView.entries(peak.alive())))
                .with(
                        "private_pools",
                        recording.end().privatePools().stream()
                                .map(pool -> new Json()
                                        .with("id", pool.id())
                                        .with("reserved", pool.reserved())
                                        .with("free", pool.free()))
                                .toList())
                .with("steps", explanation.growth().steps())
                .with(
                        "growth",
                        explanation.growth().lines().stream()
                                .map(rise -> PeakView.entries(rise.alive())
                                        .getFirst()
                                        .with("bytes_per_step", rise.bytesPerStep()))
                                .toList())
                .with(
                        "ooms",
                        peaks.failures().stream()
                                .map(failure -> new Json()
                                        .with("wanted", failure.wanted())
                                        .with("device_free", failure.deviceFree())
                                        .with("reserved", failure.moment().reserved())
                                        .with("requested", failure.moment().requested())
                                        .with("at", Places.json(failure.moment().at()))
                                        .with(
                                                "entries",
                                                PeakView.entries(
                                                        failure.moment().alive())))
                                .toList())
                .withAll(ReplayView.json(peaks, explanation.replay()));
    }

    private Display heading() {
        return Display.group(
                Display.text(Totals.line(recording.capture())
                        + (recording.trace().allocations() == 0
                                ? ""
                                : ", after " + Words.count(recording.trace().allocations(), "allocation"))),
                RecordingView.caveat(recording),
                otherDevices.isEmpty()
                        ? Display.group()
                        : Display.text("--device shows another: "
                                + otherDevices.stream().map(String::valueOf).collect(joining(", "))));
    }

    private Display peak(int most, boolean all) {
        PeaksAndFailures.Moment peak = peaks.peak();
        String opening = recording.trace().allocations() == 0
                ? "Alive: " + format(peak.requested())
                : "At the peak " + format(peak.requested()) + " was alive" + RecordingView.reached(peak) + "; at most "
                        + format(peaks.peakReserved()) + " was reserved";
        return peak.requested() == 0
                ? Display.group()
                : Display.group(paragraph(opening), new Display.Findings(RecordingView.lines(peak.alive(), most, all)));
    }

    private Display failures(boolean all) {
        List<PeaksAndFailures.Failure> failures = peaks.failures();
        int hidden = all ? 0 : Math.max(0, failures.size() - MAX_FAILURES);
        List<Display> parts = new ArrayList<>();
        if (hidden > 0) {
            parts.add(Display.text(
                    "It ran out " + Words.count(failures.size(), "time") + "; --all lists them. The last were:"));
        }
        for (PeaksAndFailures.Failure failure : failures.subList(hidden, failures.size())) {
            PeaksAndFailures.Moment moment = failure.moment();
            Line at = requireNonNull(moment.at());
            boolean atPeak = moment.alive().equals(peaks.peak().alive());
            parts.add(paragraph("Out of memory" + (atPeak ? " at that peak" : "") + ": "
                    + (at.isCode() ? at.label() : "a request from " + at.label()) + " wanted "
                    + format(failure.wanted()) + ", with " + format(failure.deviceFree()) + " free on the device"
                    + (atPeak
                            ? ""
                            : ", and " + format(moment.requested()) + " alive of " + format(moment.reserved())
                                    + " reserved")));
            parts.add(
                    atPeak
                            ? Display.group()
                            : new Display.Findings(RecordingView.lines(moment.alive(), LINES_ELSEWHERE, all)));
        }
        return new Display.Group(parts);
    }

    private Display growth(boolean all) {
        Growth growth = explanation.growth();
        if (growth.lines().isEmpty()) {
            return recording.trace().allocations() == 0
                    ? Display.group()
                    : Display.text(
                            growth.steps() == 0
                                    ? "Growth cannot be told: no step was found that the trace repeats three times."
                                    : "Nothing grows, in " + Words.count(growth.steps(), "step") + ".");
        }
        List<Display.Finding> findings = new ArrayList<>();
        int shown = all
                ? growth.lines().size()
                : Math.min(LINES_ELSEWHERE, growth.lines().size());
        for (Growth.Rise rise : growth.lines().subList(0, shown)) {
            Display.Finding held = RecordingView.lines(rise.alive(), 1, all).getFirst();
            findings.add(new Display.Finding(
                    Bytes.formatChange(rise.bytesPerStep()),
                    held.subject(),
                    "by the last step " + held.amount() + " in " + held.remark(),
                    held.details()));
        }
        if (shown < growth.lines().size()) {
            findings.add(new Display.Finding(
                    Bytes.formatChange(growth.lines().stream()
                            .skip(shown)
                            .mapToLong(Growth.Rise::bytesPerStep)
                            .sum()),
                    Words.count(growth.lines().size() - shown, "other place"),
                    "--all lists them"));
        }
        return Display.group(
                Display.text("These grow per step, on average, in " + Words.count(growth.steps(), "step") + ":"),
                new Display.Findings(findings));
    }

    private Display replay() {
        return recording.trace().allocations() == 0
                        && peaks.failures().isEmpty()
                        && recording.setup().unmodelled().isEmpty()
                ? Display.group()
                : ReplayView.display(recording, peaks, explanation.replay());
    }

    /** How to record what the file lacks. */
    private Display advice() {
        boolean traced = recording.trace().allocations() > 0;
        boolean stacks = recording.trace().places().stream().anyMatch(Line::isCode);
        if ((traced && stacks) || recording.setup().settings().isEmpty()) {
            return Display.group();
        }
        return Display.text("This file has "
                + (traced ? "no Python stacks" : stacks ? "no trace" : "no trace and no stacks") + """
    . For a better one, put these before and after the work:
      torch.cuda.memory._record_memory_history(max_entries=1_000_000)
      torch.cuda.memory._dump_snapshot("snapshot.pickle")""");
    }
}
