package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.view.SegmentsView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;

/** Draws segments and their blocks. */
final class MemMap implements Magic {

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_map",
                "[--all] " + Options.USUAL,
                "Draws the segments and the blocks in them",
                "A segment goes back to the system only when all of it is free. Those with most free bytes come first.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Report report = Inspection.outline(session, List.of(options.device()));
        return SegmentsView.of(report, options.json(), options.all());
    }
}
