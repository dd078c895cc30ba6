package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;

/** Shows what changed since the mark. */
record MemDiff(MemMark marks) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%mem_diff",
                "[--all] " + Options.USUAL,
                "Shows what appeared and what went since %mem_mark, by where it was made",
                "The mark stays, so the next %mem_diff compares with the same moment.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        MemMark.Mark mark = marks.of(options.device())
                .orElseThrow(() -> new IllegalArgumentException("there is no mark; run %mem_mark first"));
        DifferenceView difference = new DifferenceView(mark.capture(), Inspection.outline(session, options.device()));
        if (options.json()) {
            return options.report()
                    .with("marked_in_cell", mark.cell())
                    .withAll(difference.json())
                    .display();
        }
        return Display.group(
                Display.text(options.device() + ": " + Bytes.formatChange(difference.net())
                        + " allocated since the mark in cell " + mark.cell()),
                difference.display(options.all()));
    }
}
