package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Code;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.Recorder;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.time.Duration;
import java.util.List;

/** Measures the memory of some code. */
record Memit(String name, Recorders recorders) implements Magic {
    private static final Duration BUDGET = Duration.ofSeconds(2);

    @Override
    public Usage usage() {
        return new Usage(
                name,
                "[--all] " + Options.USUAL + (name.startsWith("%%") ? "" : " CODE"),
                "Runs " + Code.what(name) + ", and shows its peak and what it left behind",
                """
                The peak is exact, or is shown as a range. Keeping it exact may add two seconds of garbage collection.
                It leaves maxMemoryAllocated() alone.""");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        List<Cell> cells = Code.cells(options.rest(), session);

        Recorder.Span span = recorders.of(options.device()).start(BUDGET);
        Capture before = options.allocator().capture();
        Peak peak;
        try {
            cells.forEach(session::runAsPart);
        } finally {
            peak = span.stop();
        }
        DifferenceView difference = new DifferenceView(before, Inspection.outline(session, List.of(options.device())));
        long rise = peak.bytes() - span.allocatedAtStart;
        if (options.json()) {
            Json report = options.report()
                    .withAll(PeakView.figures(peak))
                    .with("peak_above_start", rise)
                    .with("peak_reserved", span.peakReserved);
            return report.withAll(difference.json()).display();
        }
        return Display.group(
                Display.text(options.device() + ": peak " + PeakView.amount(peak) + " allocated ("
                        + (peak.isExact() ? "" : "at most ") + Bytes.formatChange(rise) + "), left behind "
                        + Bytes.formatChange(difference.net())),
                difference.display(options.all()),
                PeakView.reason(peak));
    }
}
