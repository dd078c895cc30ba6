package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Capture;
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
    record Mark(int cell, Capture capture) {}

    private final Map<Device, Mark> marks = new HashMap<>();

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_mark",
                Options.USUAL, "Remembers what is allocated now, for %mem_diff", "A mark holds no tensor.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Capture capture = Inspection.capture(session, options.device());
        marks.put(options.device(), new Mark(session.cellNumber(), capture));
        return options.json() ? Totals.json(capture).display() : Display.text("Marked. " + Totals.line(capture));
    }

    Optional<Mark> of(Device device) {
        return Optional.ofNullable(marks.get(device));
    }
}
