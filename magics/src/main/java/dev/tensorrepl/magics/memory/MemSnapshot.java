package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ModelNames;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.snapshot.SnapshotFormat;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.UserFiles;
import java.util.List;

/** Saves the allocator's state and history. */
record MemSnapshot(Recorders recorders, ProcessWatch process) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%mem_snapshot",
                "FILE " + Options.USUAL,
                "Saves the blocks and their history as .pickle, .json or .html",
                "PyTorch's memory viewer opens the pickle. The HTML file needs no network.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        String file = options.rest().onlyWord("a file");
        SnapshotFormat format = SnapshotFormat.of(file);
        boolean withHolders = format != SnapshotFormat.PICKLE;
        List<Capture.Phase> phases = recorders.of(options.device()).phases();
        Analysis analysis = process.withHistory(
                options.device(),
                phases,
                withHolders ? Effort.EVERY_HOLDER : Effort.QUICK,
                withHolders ? Scope.EVERYTHING : Scope.OUTLINE);
        UserFiles.write(file, out -> format.write(analysis, ModelNames.audience(session, "--all"), out));
        return options.json() ? options.report().with("file", file).display() : Display.text("Saved " + file);
    }
}
