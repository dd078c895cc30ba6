package dev.tensorrepl.report.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.pickle.Pickler;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.view.EventsView;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.SegmentsView;
import dev.tensorrepl.report.view.TimelineView;
import dev.tensorrepl.report.view.Totals;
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

    public void write(Report report, OutputStream out) throws IOException {
        switch (this) {
            case PICKLE -> Pickler.write(TorchSnapshot.of(report.capture()), out);
            case JSON -> out.write((json(report) + "\n").getBytes(UTF_8));
            case HTML -> out.write(html(report).getBytes(UTF_8));
        }
    }

    private static Json json(Report report) {
        Capture capture = report.capture();
        return WhyView.json(report)
                .with("allocator", capture.policy().name())
                .with("stats", capture.stats())
                .with("segments", SegmentsView.json(report))
                .with("cells", TimelineView.json(capture, Integer.MAX_VALUE))
                .with("events", EventsView.json(capture));
    }

    private static String html(Report report) {
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put("Who holds it", WhyView.full(Totals.line(report.capture()), report, true));
        sections.put("Timeline", TimelineView.display(report.capture(), CELLS_IN_HTML));
        sections.put("Segments", SegmentsView.display(report, SEGMENTS_IN_HTML));
        return Html.page("tensor-repl memory snapshot", sections);
    }
}
