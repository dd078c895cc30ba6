package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Code;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.Recorder;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Measures the memory of some code. */
record Memit(String name, Recorders recorders, ProcessWatch process) implements Magic {
    private static final Duration BUDGET = Duration.ofSeconds(2);

    /** Compiling a cell can raise RSS by less. */
    private static final long WORTH_A_LINE = 32 * Bytes.MIB;

    @Override
    public Usage usage() {
        return new Usage(
                name,
                "[--all] " + Options.USUAL + (name.startsWith("%%") ? "" : " CODE"),
                "Runs " + Code.what(name) + ", and shows its peak and what it left behind",
                """
                The peak is exact, or is shown as a range. Keeping it exact may add two seconds of garbage collection.
                It leaves maxMemoryAllocated() alone. Other memory than tensors is shown where it changes, and its peak is sampled.""");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        List<Cell> cells = Code.cells(options.rest(), session);

        Analysis before = process.before(options.device());
        Recorder.Span span = recorders.of(options.device()).start(BUDGET);
        ResidentPeak resident = new ResidentPeak();
        Peak peak;
        try (resident) {
            cells.forEach(session::runAsPart);
        } finally {
            peak = span.stop();
        }
        Difference difference = Difference.between(before, process.after(options.device()), options.leastChange());
        DifferenceView view = new DifferenceView(difference);
        long rise = peak.bytes() - span.allocatedAtStart;
        if (options.json()) {
            return options.report()
                    .withAll(PeakView.figures(peak))
                    .with("peak_above_start", rise)
                    .with("peak_reserved", span.peakReserved)
                    .withAll(view.json())
                    .with(
                            "process",
                            view.processJson()
                                    .with("peak_rss", resident.bytes())
                                    .with("peak_above_start", resident.rise()))
                    .display();
        }
        List<String> headings = new ArrayList<>();
        long ofTensors = before.first().isOnHost()
                ? Math.max(rise, span.peakReserved - before.first().capture().reserved())
                : 0;
        if (resident.rise() - ofTensors >= WORTH_A_LINE || !difference.others().isEmpty()) {
            headings.add("process: peak about " + Bytes.format(resident.bytes()) + " resident ("
                    + Bytes.formatChange(resident.rise()) + ")");
        }
        if (headings.isEmpty() || rise != 0 || difference.net() != 0) {
            headings.addFirst(options.device() + ": peak " + PeakView.amount(peak) + " allocated ("
                    + (peak.isExact() ? "" : "at most ") + Bytes.formatChange(rise) + "), left behind "
                    + Bytes.formatChange(difference.net()));
        }
        return view.display(String.join("\n", headings), PeakView.reason(peak), options.all());
    }
}
