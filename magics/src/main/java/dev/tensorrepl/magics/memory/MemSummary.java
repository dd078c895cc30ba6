package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.Staging;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.CountersView;
import dev.tensorrepl.report.view.LedgerView;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** PyTorch's counters, and where the rest of the process's memory is. */
record MemSummary(ProcessWatch process) implements Magic {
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
            if (options.device().equals(Tensors.cpu())) {
                Analysis reports = process.reports(
                        inspection,
                        List.of(options.device()),
                        Effort.QUICK,
                        Scope.OUTLINE.only(_ -> false),
                        () -> null,
                        false);
                capture = reports.first().capture();
                ledger = reports.process().ledger();
            } else {
                capture = inspection.capture(List.of(options.device())).getFirst();
                ledger = Optional.of(ofAccelerator(capture, Internals.backend(options.device())));
            }
            peak = options.allocator().describePeak();
        }
        if (options.json()) {
            return options.report()
                    .with("stats", capture.stats())
                    .with("exact", peak.isExact())
                    .with("peak_at_least", peak.atLeast())
                    .with("ledger", ledger.map(LedgerView::json).orElse(null))
                    .with("pinned", Staging.reserved())
                    .display();
        }
        Display summary = Display.group(
                CountersView.display(capture, options.all()),
                peak.isExact()
                        ? Display.group()
                        : Display.text("The peaks may count dead tensors: the true one is " + PeakView.amount(peak)
                                + " allocated."),
                ledger.map(LedgerView::display)
                        .orElse(Display.text("This system does not tell a process's resident memory.")));
        return options.device().equals(Tensors.cpu()) ? summary : Display.group(summary, Staging.note());
    }

    private static Ledger ofAccelerator(Capture capture, Backend backend) {
        MemorySource source = backend.allocator().source();
        List<Ledger.Row> rows = new ArrayList<>();
        backend.workspaces()
                .forEach((name, buffer) -> rows.add(new Ledger.Row(
                        name, capture.policy().blockSize(buffer.size()), "an allocated block; %gc frees it")));
        rows.addFirst(new Ledger.Row(Ledger.TENSORS, capture.allocated() - Ledger.sum(rows), "allocated blocks"));
        rows.add(new Ledger.Row(Ledger.CACHE, capture.reserved() - capture.allocated(), "reusable blocks"));
        backend.expenses()
                .forEach(expense -> rows.add(new Ledger.Row(expense.owner(), expense.bytes(), expense.remark())));
        return Ledger.withRemainder(
                new Ledger.Row("used", "In use, as the driver says", source.total() - source.available(), "", true),
                rows,
                "kernels' code, and what other processes took or gave since");
    }
}
