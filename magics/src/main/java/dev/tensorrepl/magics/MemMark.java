package dev.tensorrepl.magics;

import dev.tensorrepl.session.Magic;
import java.util.Map;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.session.Display;
import java.util.Optional;
import dev.tensorrepl.session.MagicCall;
import java.util.HashMap;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Snapshot;

/** Remembers what is allocated, for {@link MemDiff}. */
final class MemMark implements Magic {
    record Mark(int cell, Snapshot snapshot) {}

    private final Map<Device, Mark> marks = new HashMap<>();

    @Override
    public Usage usage() {
        return new Usage("%mem_mark", Options.USUAL, "Remembers what is allocated now, for %mem_diff", "A mark holds no tensor.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Holders.collect(session, options.allocator());
        Snapshot snapshot = options.allocator().snapshot();
        marks.put(options.device(), new Mark(session.cellNumber(), snapshot));
        return options.json() ? Words.totals(options.report(), snapshot).display() : Display.text("Marked. " + Words.totals(snapshot));
    }

    Optional<Mark> of(Device device) {
        return Optional.ofNullable(marks.get(device));
    }
}
