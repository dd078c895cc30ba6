package dev.tensorrepl.report.view;

import static dev.tensorrepl.common.Bytes.format;
import static dev.tensorrepl.display.Display.paragraph;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.explain.Growth;
import dev.tensorrepl.report.explain.Verdict;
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
    private static final int LINES_ELSEWHERE = 3;
    private static final Verbosity IN_PAGE = new Verbosity(12, 0, 12, true);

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

    /** The verdict comes first. With {@code everySetting}, the table of settings stays however little room there is. */
    public Display display(boolean all, boolean everySetting) {
        return Verbosity.fit(all, verbosity -> {
            boolean leak = explanation.verdict().kind() == Verdict.Kind.LEAK;
            return paragraphs(
                    Display.group(heading(), verdict(), leak ? Display.group() : steadiness()),
                    leak ? growth(verbosity) : Display.group(),
                    Display.group(
                            failures(verbosity, true), peak(leak ? verbosity.atMost(LINES_ELSEWHERE) : verbosity)),
                    leak ? Display.group() : growth(verbosity),
                    Display.group(replay(verbosity.extras() || everySetting), advice()));
        });
    }

    /** For {@code %why}: the verdict, what was alive at a failure, and every byte of the state at the end. */
    public Display why(boolean all) {
        List<Finding> findings = RecordingView.atEnd(recording);
        return Verbosity.fit(
                all,
                verbosity -> paragraphs(
                        Display.group(heading(), verdict()),
                        failures(verbosity, false),
                        Display.group(
                                peaks.failures().isEmpty() ? Display.group() : Display.text("At the end:"),
                                new FindingsView(Audience.REPL, verbosity).display(findings))));
    }

    /** It needs no script or network, and its size does not depend on the trace's. */
    public String page(String file, Instant now) {
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put(
                "Verdict",
                Display.group(
                        paragraph(explanation.verdict().text()), heading(), RecordingView.caveat(recording), advice()));
        sections.put("Memory over time, by line", new TraceChart(recording).byLine());
        sections.put("At the peak", peak(IN_PAGE));
        sections.put("Running out", failures(IN_PAGE, true));
        sections.put("Growth", Display.group(steadiness(), growth(IN_PAGE)));
        sections.put("Allocator settings", replay(true));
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
                                .with("entries", ReportJson.byLine(peak.alive())))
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
                                .map(rise -> ReportJson.byLine(rise.alive())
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
                                                ReportJson.byLine(
                                                        failure.moment().alive())))
                                .toList())
                .withAll(ReplayView.json(peaks, explanation.replay()));
    }

    private Display heading() {
        return Display.text(Totals.line(recording.capture())
                + (recording.trace().allocations() == 0
                        ? ""
                        : ", after " + Words.count(recording.trace().allocations(), "allocation"))
                + (otherDevices.isEmpty()
                        ? ""
                        : "\n--device shows another: "
                                + Words.some(
                                        otherDevices.stream()
                                                .map(String::valueOf)
                                                .toList(),
                                        16)));
    }

    private Display verdict() {
        return Display.group(paragraph("Verdict: " + explanation.verdict().text()), RecordingView.caveat(recording));
    }

    private Display peak(Verbosity verbosity) {
        PeaksAndFailures.Moment peak = peaks.peak();
        String opening = recording.trace().allocations() == 0
                ? "Alive: " + format(peak.requested())
                : "At the peak " + format(peak.requested()) + " was alive" + RecordingView.reached(peak) + "; at most "
                        + format(peaks.peakReserved()) + " was reserved";
        return peak.requested() == 0 ? Display.group() : Display.group(paragraph(opening), lines(peak, verbosity));
    }

    /** Beside the peak, a failure at that very moment does not repeat its lines. */
    private Display failures(Verbosity verbosity, boolean besidePeak) {
        List<PeaksAndFailures.Failure> failures = peaks.failures();
        int hidden = verbosity.all() ? 0 : Math.max(0, failures.size() - (verbosity.extras() ? 2 : 1));
        List<Display> parts = new ArrayList<>();
        if (hidden > 0) {
            parts.add(Display.text("It ran out " + Words.count(failures.size(), "time") + "; --all lists them. Last:"));
        }
        for (PeaksAndFailures.Failure failure : failures.subList(hidden, failures.size())) {
            PeaksAndFailures.Moment moment = failure.moment();
            Line at = requireNonNull(moment.at());
            boolean atPeak = besidePeak && moment.alive().equals(peaks.peak().alive());
            parts.add(paragraph("Out of memory" + (atPeak ? " at the peak" : "") + ": "
                    + (at.isCode() ? at.label() : "a request from " + at.label()) + " wanted "
                    + format(failure.wanted()) + ", with " + format(failure.deviceFree()) + " free on the device"
                    + (atPeak
                            ? ""
                            : ", and " + format(moment.requested()) + " alive of " + format(moment.reserved())
                                    + " reserved")));
            parts.add(atPeak ? Display.group() : lines(moment, verbosity.atMost(LINES_ELSEWHERE)));
        }
        return new Display.Group(parts);
    }

    /** A sentence for a trace in which no line grows. */
    private Display steadiness() {
        Growth growth = explanation.growth();
        if (!growth.lines().isEmpty() || recording.trace().allocations() == 0) {
            return Display.group();
        }
        return Display.text(
                growth.steps() == 0
                        ? "The trace is too short to show growth: record three steps or more."
                        : "Nothing grows, in " + Words.count(growth.steps(), "step") + ".");
    }

    private Display growth(Verbosity verbosity) {
        Growth growth = explanation.growth();
        List<Finding> rises = new ArrayList<>();
        for (Growth.Rise rise : growth.lines()) {
            Finding held = Places.findings(rise.alive()).getFirst();
            rises.add(Finding.unheld(
                    held.kind(),
                    rise.bytesPerStep(),
                    held.paths(),
                    "by the last step " + format(held.bytes()) + " in " + held.remark(),
                    held.made()));
        }
        return rises.isEmpty()
                ? Display.group()
                : Display.group(
                        Display.text(
                                "These grow per step, on average, in " + Words.count(growth.steps(), "step") + ":"),
                        new FindingsView(Audience.REPL, verbosity.atMost(LINES_ELSEWHERE))
                                .signed()
                                .display(rises));
    }

    private Display replay(boolean withTable) {
        if (recording.trace().allocations() == 0
                && peaks.failures().isEmpty()
                && recording.setup().unmodelled().isEmpty()) {
            return Display.group();
        }
        return withTable
                ? ReplayView.display(recording, peaks, explanation.replay())
                : ReplayView.inShort(peaks, explanation.replay());
    }

    private static Display lines(PeaksAndFailures.Moment moment, Verbosity verbosity) {
        return new FindingsView(Audience.REPL, verbosity).display(Places.findings(moment.alive()));
    }

    private static Display paragraphs(Display... parts) {
        return Display.paragraphs(
                Stream.of(parts).filter(part -> !part.leaves().isEmpty()).toList());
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
