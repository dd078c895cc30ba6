package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.view.CountersView;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.Optional;

/** PyTorch's counters, and where the rest of the process's memory is. */
final class MemSummary implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%mem_summary",
                "[--all] " + Options.USUAL, "Shows PyTorch-style counters, and a ledger of the process's memory", """
                The ledger adds up to the resident set size (RSS). Pages that were never written are reserved but not
                resident, so it can show less than the counters. On a GPU it adds up to the driver's figure.
                --all adds the small and the large pool.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Capture capture;
        Peak peak;
        Optional<Ledger> ledger;
        try (Inspection inspection = new Inspection(session)) {
            capture = inspection.capture(List.of(options.device())).getFirst();
            peak = options.allocator().describePeak();
            ledger = options.device().equals(Tensors.cpu())
                    ? Ledger.ofHost(capture, options.allocator().source().pageSize())
                    : Optional.of(Ledger.ofAccelerator(capture, Internals.backend(options.device())));
        }
        if (options.json()) {
            return options.report()
                    .with("stats", capture.stats())
                    .with("exact", peak.isExact())
                    .with("peak_at_least", peak.atLeast())
                    .with("ledger", ledger.map(Ledger::json).orElse(null))
                    .with("pinned", Staging.reserved())
                    .display();
        }
        Display summary = Display.group(
                CountersView.display(capture, options.all()),
                peak.isExact()
                        ? Display.group()
                        : Display.text("The peaks may count dead tensors: the true one is " + PeakView.amount(peak)
                                + " allocated."),
                ledger.map(Ledger::display)
                        .orElse(Display.text("This system does not tell a process's resident memory.")));
        return options.device().equals(Tensors.cpu()) ? summary : Staging.after(summary);
    }
}
