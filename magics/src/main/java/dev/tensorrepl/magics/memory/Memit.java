package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Code;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.Recorder;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.util.List;

/** Measures the memory of some code. */
record Memit(String name, Recorders recorders) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                name,
                "[--all] " + Options.USUAL + (name.startsWith("%%") ? "" : " CODE"),
                "Runs " + Code.what(name) + ", and shows its peak and what it left behind",
                "The peak can include dead tensors that were not found yet. It leaves maxMemoryAllocated() alone.");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        List<Cell> cells = Code.cells(options.rest(), session);

        Recorder.Peak peak = recorders.of(options.device()).start();
        Capture before = options.allocator().capture();
        try {
            cells.forEach(session::runAsPart);
        } finally {
            peak.stop();
        }
        DifferenceView difference = new DifferenceView(before, Inspection.outline(session, options.device()));
        long rise = peak.allocated - peak.allocatedAtStart;
        if (options.json()) {
            Json report = options.report()
                    .with("peak", peak.allocated)
                    .with("peak_above_start", rise)
                    .with("peak_reserved", peak.reserved);
            return report.withAll(difference.json()).display();
        }
        return Display.group(
                Display.text(options.device() + ": peak " + Bytes.format(peak.allocated) + " allocated ("
                        + Bytes.formatChange(rise) + "), left behind " + Bytes.formatChange(difference.net())),
                difference.display(options.all()));
    }
}
