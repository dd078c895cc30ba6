package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.ProcessWatch.Reports;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.ProcessChange;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;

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
        Reports now = process.reports(List.of(options.device()), Effort.ONE_HOLDER, Scope.OUTLINE);
        DifferenceView difference =
                new DifferenceView(mark.capture(), now.tensors().getFirst());
        ProcessChange others =
                new ProcessChange(mark.process(), now.process(), options.all() ? 64 * Bytes.KIB : Bytes.MIB);
        if (options.json()) {
            return options.report()
                    .with("marked_in_cell", mark.cell())
                    .withAll(difference.json())
                    .with("process", others.json())
                    .display();
        }
        return Display.group(
                Display.text(options.device() + ": " + Bytes.formatChange(difference.net())
                        + " allocated since the mark in cell " + mark.cell()),
                difference.display(options.all()),
                others.changes().isEmpty()
                        ? Display.group()
                        : Display.group(
                                Display.text("beside tensors: " + Bytes.formatChange(others.net())),
                                new Display.Findings(others.findings())));
    }
}
