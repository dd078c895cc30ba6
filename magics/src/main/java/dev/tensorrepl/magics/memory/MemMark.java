package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Remembers what is allocated, for {@link MemDiff}. */
final class MemMark implements Magic {
    record Mark(int cell, Difference.Start start) {}

    private final Map<Device, Mark> marks = new HashMap<>();
    private final ProcessWatch process;

    MemMark(ProcessWatch process) {
        this.process = process;
    }

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_mark",
                Options.USUAL, "Remembers what is allocated now, for %mem_diff", "A mark holds none of your objects.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Analysis now = process.before(options.device());
        Capture capture = now.first().capture();
        marks.put(options.device(), new Mark(session.cellNumber(), new Difference.Start(now)));
        return options.json() ? Totals.json(capture).display() : Display.text("Marked. " + Totals.line(capture));
    }

    Optional<Mark> of(Device device) {
        return Optional.ofNullable(marks.get(device));
    }
}
