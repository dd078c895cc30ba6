package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;

/** Shows what changed since the mark. */
record MemDiff(MemMark marks, ProcessWatch process) implements Magic {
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
        Difference difference =
                Difference.between(mark.start(), process.after(options.device()), options.leastChange());
        DifferenceView view = new DifferenceView(difference);
        return options.json()
                ? options.report()
                        .with("marked_in_cell", mark.cell())
                        .withAll(view.json())
                        .with("process", view.processJson())
                        .display()
                : view.display(
                        options.device() + ": " + Bytes.formatChange(difference.net())
                                + " allocated since the mark in cell " + mark.cell(),
                        Display.group(),
                        options.all());
    }
}
