package dev.tensorrepl.report.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.pickle.Pickler;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.view.Audience;
import dev.tensorrepl.report.view.EventsView;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.ReportJson;
import dev.tensorrepl.report.view.SegmentsView;
import dev.tensorrepl.report.view.TimelineView;
import dev.tensorrepl.report.view.WhyView;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.SequencedMap;

/** The files in which a report, with its capture's history, can be saved. */
public enum SnapshotFormat {
    /** For PyTorch's viewer. It has no place for holders. */
    PICKLE,
    JSON,
    HTML;

    private static final int CELLS_IN_HTML = 100;
    private static final int SEGMENTS_IN_HTML = 200;

    public static SnapshotFormat of(String file) {
        return switch (file.substring(file.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT)) {
            case "pickle", "pkl" -> PICKLE;
            case "json" -> JSON;
            case "html", "htm" -> HTML;
            default ->
                throw new IllegalArgumentException(
                        "cannot tell the format of " + file + "; end it in .pickle, .json or .html");
        };
    }

    public void write(Analysis analysis, Audience audience, OutputStream out) throws IOException {
        switch (this) {
            case PICKLE -> Pickler.write(TorchSnapshot.of(analysis.first().capture()), out);
            case JSON -> out.write((json(analysis) + "\n").getBytes(UTF_8));
            case HTML -> out.write(html(analysis, audience).getBytes(UTF_8));
        }
    }

    private static Json json(Analysis analysis) {
        Capture capture = analysis.first().capture();
        return ReportJson.of(analysis)
                .with("allocator", capture.policy().name())
                .with("stats", capture.stats())
                .with("segments", SegmentsView.json(analysis.first()))
                .with("cells", TimelineView.json(capture, Integer.MAX_VALUE))
                .with("events", EventsView.json(capture));
    }

    private static String html(Analysis analysis, Audience audience) {
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put("Who holds it", new WhyView(audience, true).everything(analysis, Display.group()));
        sections.put("Timeline", TimelineView.display(analysis.first().capture(), CELLS_IN_HTML));
        sections.put("Segments", SegmentsView.display(analysis.first(), SEGMENTS_IN_HTML));
        return Html.page("tensor-repl memory snapshot", sections);
    }
}
