package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Recorder;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Curve;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reports after every cell. */
final class MemWatch implements Magic, CellObserver {
    private final Recorders recorders;
    private final Map<Integer, Recorder.Peak> running = new HashMap<>();
    private @Nullable Options options;

    MemWatch(Recorders recorders) {
        this.recorders = recorders;
    }

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_watch",
                "on|off " + Options.USUAL,
                "Shows one line of change and peak after each cell",
                "It costs two garbage collections a cell.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return List.of("on", "off");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options given = Options.of(call);
        if (!given.rest().words().isEmpty()) {
            options = switch (given.rest().onlyWord("on or off")) {
                case "on" -> given;
                case "off" -> null;
                default ->
                    throw new IllegalArgumentException(
                            "takes on or off, not '" + given.rest().arguments() + "'");
            };
        }
        return given.json()
                ? given.report().with("watching", options != null).display()
                : Display.text("Watching is " + (options == null ? "off." : "on."));
    }

    @Override
    public void started(int number, Cell cell) {
        if (options != null) {
            running.put(number, recorders.of(options.device()).start());
        }
    }

    @Override
    public Display ended(int number, Cell cell) {
        Recorder.Peak peak = running.remove(number);
        if (peak == null) {
            return Display.group();
        }
        Curve end = peak.stop();
        long change = end.allocatedAtEnd() - peak.allocatedAtStart;
        if (options == null) {
            return Display.group();
        } else if (options.json()) {
            return options.report()
                    .with("cell", number)
                    .with("change", change)
                    .with("allocated", end.allocatedAtEnd())
                    .with("peak", peak.allocated)
                    .with("reserved", end.reservedAtEnd())
                    .display();
        }
        return Display.text("[cell " + number + "] " + options.device() + ": " + Bytes.formatChange(change) + ", now "
                + Bytes.format(end.allocatedAtEnd()) + " allocated, peak " + Bytes.format(peak.allocated) + ", "
                + Bytes.format(end.reservedAtEnd()) + " reserved");
    }
}
