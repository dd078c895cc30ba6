package dev.tensorrepl.magics.sources;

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
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A memory report that {@code --from} or {@code --pid} points at another source than the session. */
public final class OtherSources implements Magic {

    private static final Map<String, Function<SourceCall, Display>> REPORTS = Map.of(
            "%why",
            OtherSources::why,
            "%mem_info",
            OtherSources::info,
            "%mem_summary",
            OtherSources::summary,
            "%mem_timeline",
            OtherSources::timeline,
            "%mem_map",
            OtherSources::map,
            "%mem_diff",
            OtherSources::difference);

    private final Magic live;
    private final @Nullable Function<SourceCall, Display> ofSnapshot;
    private final @Nullable Function<SourceCall, Display> ofJvm;

    private OtherSources(Magic live, JvmReports jvms) {
        this.live = live;
        this.ofSnapshot = REPORTS.get(live.usage().name());
        this.ofJvm = jvms.reportFor(live.usage().name());
    }

    /** Returns what gives one session's magics their other sources. It leaves a magic that has none as it is. */
    public static UnaryOperator<Magic> forOneSession() {
        JvmReports jvms = new JvmReports();
        return magic -> {
            OtherSources wider = new OtherSources(magic, jvms);
            return wider.ofSnapshot == null && wider.ofJvm == null ? magic : wider;
        };
    }

    @Override
    public Usage usage() {
        Usage usage = live.usage();
        boolean two = usage.name().equals("%mem_diff");
        boolean files = !usage.name().equals("%gc");
        String kinds = ofJvm == null
                ? "a snapshot, PyTorch's or ours"
                : ofSnapshot == null ? "a heap dump" : "a heap dump, or a snapshot, PyTorch's or ours";
        return new Usage(
                usage.name(),
                usage.arguments()
                        + (!files ? "" : two ? " [--from A B]" : " [--from FILE]")
                        + (ofJvm == null ? "" : " [--pid N]"),
                usage.summary(),
                usage.details()
                        + (!files
                                ? ""
                                : "\nWith --from it " + (two ? "compares two files, each " : "is about ") + kinds + ".")
                        + (ofJvm == null
                                ? ""
                                : "\nWith --pid it is about another running JVM"
                                        + (files ? ", which it stops for at most --max-pause 5s." : ".")));
    }

    @Override
    public Display run(MagicCall call, Session session) {
        if (!SourceCall.namesSource(call)) {
            return live.run(call, session);
        }
        SourceCall source = SourceCall.of(call, session);
        boolean jvm = !source.fromFile()
                || ofSnapshot == null
                || JvmReports.isDump(source.words().getFirst());
        Function<SourceCall, Display> report = jvm ? ofJvm : ofSnapshot;
        if (report == null) {
            throw new IllegalArgumentException("shows tensors, so it takes neither --pid nor a heap dump; try %why");
        }
        return report.apply(source);
    }

    @Override
    public boolean takesJava() {
        return live.takesJava();
    }

    private static Display why(SourceCall call) {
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

    private static Display info(SourceCall call) {
        Report report = RecordingView.report(call.only());
        return call.json() ? BlocksView.json(report).display() : BlocksView.display(report, call.all());
    }

    private static Display summary(SourceCall call) {
        Recording recording = call.only();
        return call.json()
                ? Json.about(recording.device())
                        .with("stats", RecordingView.stats(recording))
                        .display()
                : RecordingView.summary(recording);
    }

    private static Display timeline(SourceCall call) {
        TraceChart chart = new TraceChart(call.only());
        return call.json() ? chart.json().display() : chart.display();
    }

    private static Display map(SourceCall call) {
        return SegmentsView.of(RecordingView.report(call.only()), call.json(), call.all());
    }

    private static Display difference(SourceCall call) {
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
