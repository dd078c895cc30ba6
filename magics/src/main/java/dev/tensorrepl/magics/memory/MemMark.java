package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.ProcessWatch.Reports;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Remembers what is allocated, for {@link MemDiff}. */
final class MemMark implements Magic {
    record Mark(int cell, Capture capture, ProcessReport process) {}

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
        Reports reports = process.reports(List.of(options.device()), Effort.QUICK, Scope.OUTLINE.only(_ -> false));
        Capture capture = reports.tensors().getFirst().capture();
        marks.put(options.device(), new Mark(session.cellNumber(), capture, reports.process()));
        return options.json() ? Totals.json(capture).display() : Display.text("Marked. " + Totals.line(capture));
    }

    Optional<Mark> of(Device device) {
        return Optional.ofNullable(marks.get(device));
    }
}
