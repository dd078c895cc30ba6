package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.session.Cell;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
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
        Holders now = Holders.afterCollecting(session, options.allocator(), Holders.Effort.ONE_HOLDER);
        Difference difference = Difference.between(before, now.capture());
        long rise = peak.allocated - peak.allocatedAtStart;
        if (options.json()) {
            Json report = options.report()
                    .with("peak", peak.allocated)
                    .with("peak_above_start", rise)
                    .with("peak_reserved", peak.reserved);
            return difference.json(report, now).display();
        }
        return Display.group(
                Display.text(options.device() + ": peak " + Bytes.format(peak.allocated) + " allocated ("
                        + Words.change(rise) + "), left behind " + Words.change(difference.net())),
                difference.display(now, options.all()));
    }
}
