package dev.tensorrepl.magics.snapshot;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.view.BlocksView;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.ExplanationView;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.RecordingView;
import dev.tensorrepl.report.view.ReportJson;
import dev.tensorrepl.report.view.SegmentsView;
import dev.tensorrepl.report.view.TraceChart;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A memory report that is about a snapshot when it is given {@code --from}, and otherwise about the session. */
public final class FromFile implements Magic {

    private static final Map<String, Function<FileCall, Display>> REPORTS = Map.of(
            "%why",
            FromFile::why,
            "%mem_info",
            FromFile::info,
            "%mem_summary",
            FromFile::summary,
            "%mem_timeline",
            FromFile::timeline,
            "%mem_map",
            FromFile::map,
            "%mem_diff",
            FromFile::difference);

    private final Magic live;
    private final Function<FileCall, Display> report;

    private FromFile(Magic live, Function<FileCall, Display> report) {
        this.live = live;
        this.report = report;
    }

    /** The same magic, unless it has a form for files. */
    public static Magic addTo(Magic magic) {
        Function<FileCall, Display> report = REPORTS.get(magic.usage().name());
        return report == null ? magic : new FromFile(magic, report);
    }

    @Override
    public Usage usage() {
        Usage usage = live.usage();
        boolean two = usage.name().equals("%mem_diff");
        return new Usage(
                usage.name(),
                usage.arguments() + (two ? " [--from A B]" : " [--from FILE]"),
                usage.summary(),
                usage.details() + "\nWith --from it " + (two ? "compares two snapshots" : "is about a snapshot")
                        + ", PyTorch's or ours.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        return FileCall.namesFile(call) ? report.apply(FileCall.of(call, session)) : live.run(call, session);
    }

    @Override
    public boolean takesJava() {
        return live.takesJava();
    }

    private static Display why(FileCall call) {
        Recording recording = call.only();
        if (call.flags().contains("--peak")) {
            return call.json()
                    ? RecordingView.peakJson(recording).display()
                    : RecordingView.peak(recording, call.all());
        }
        ExplanationView view =
                new ExplanationView(Explanation.of(recording, List.of(), call.session()::checkInterrupt), List.of());
        return call.json()
                ? view.json()
                        .withAll(ReportJson.of(RecordingView.report(recording)))
                        .display()
                : view.why(call.all());
    }

    private static Display info(FileCall call) {
        Report report = RecordingView.report(call.only());
        return call.json() ? BlocksView.json(report).display() : BlocksView.display(report, call.all());
    }

    private static Display summary(FileCall call) {
        Recording recording = call.only();
        return call.json()
                ? Json.about(recording.device())
                        .with("stats", RecordingView.stats(recording))
                        .display()
                : RecordingView.summary(recording);
    }

    private static Display timeline(FileCall call) {
        TraceChart chart = new TraceChart(call.only());
        return call.json() ? chart.json().display() : chart.display();
    }

    private static Display map(FileCall call) {
        return SegmentsView.of(RecordingView.report(call.only()), call.json(), call.all());
    }

    private static Display difference(FileCall call) {
        if (call.words().size() != 2) {
            throw new IllegalArgumentException("--from takes two files, the earlier one first");
        }
        Recording later = call.read(call.words().get(1), call.device());
        // Each file may have another device as its fullest.
        Recording earlier = call.read(
                call.words().get(0),
                call.device() == null && later.device().startsWith("cuda:") ? later.device() : call.device());
        Difference difference = Difference.between(
                Analysis.of(List.of(RecordingView.report(earlier))),
                Analysis.of(List.of(RecordingView.report(later))),
                0);
        DifferenceView view = new DifferenceView(difference);
        return call.json()
                ? Json.about(later.device()).withAll(view.json()).display()
                : view.display(
                        later.device() + ": " + Bytes.formatChange(difference.net()) + " allocated from "
                                + call.words().get(0) + " to " + call.words().get(1),
                        Display.group(),
                        call.all());
    }
}
