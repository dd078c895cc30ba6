package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.view.TimelineView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;

/** Draws memory over time. */
record MemTimeline(Recorders recorders) implements Magic {
    private static final int USUAL_CELLS = 20;

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_timeline",
                "[CELLS] [--all] " + Options.USUAL, "Draws allocated and reserved memory over the latest cells", """
                Every cell is as wide as the others, and time runs evenly within it. A tensor that is left to the collector
                counts until it is found, and then the peak is "at most". It shows the running cell and the 20 before it, unless told
                otherwise, and 1,000 are kept.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        int cells = options.rest().words().isEmpty()
                ? USUAL_CELLS
                : Options.count("the number of cells", options.rest().onlyWord("a number"));
        List<Capture.Phase> phases = recorders.of(options.device()).phases();
        Capture capture = options.allocator().capture().withPhases(phases);
        int earlier = options.all() ? Integer.MAX_VALUE : cells;
        return options.json()
                ? options.report()
                        .with("cells", TimelineView.json(capture, earlier))
                        .display()
                : TimelineView.display(capture, earlier);
    }
}
