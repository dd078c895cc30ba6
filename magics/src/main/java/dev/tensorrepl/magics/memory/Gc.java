package dev.tensorrepl.magics.memory;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.ProcessWatch.Reports;
import dev.tensorrepl.magics.inspection.Staging;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.view.ProcessView;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Gives reusable memory back. */
record Gc(ProcessWatch process) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%gc",
                Options.USUAL,
                "Returns reusable memory to the system, and says who holds the rest",
                "It first releases results such as $5, unless history=all, and finds what is dead. The Java heap and the C heap shrink too.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        long pinned = Staging.reserved();
        session.releaseResults();
        List<Device> devices = options.shownDevices();
        List<Long> before = devices.stream()
                .map(device -> returned(Internals.backend(device).allocator().stats()))
                .toList();
        (options.deviceGiven() ? devices : Internals.openDevices())
                .forEach(device -> Internals.backend(device).trim());
        long others;
        Reports reports;
        try (Inspection inspection = new Inspection(session)) {
            others = process.collect(inspection, devices, CHeap::trim);
            devices.forEach(device -> Internals.backend(device).allocator().releaseCache());
            reports = process.survey(inspection, devices, Effort.ONE_HOLDER, Inspection.IN_SHORT);
        }
        List<ProcessReport.Entry> holders = reports.process().notable();
        long rss =
                reports.process().ledger().map(ledger -> ledger.total().bytes()).orElse(0L);
        if (options.json()) {
            Report report = reports.tensors().getFirst();
            return Totals.json(report.capture())
                    .with("returned", returned(report.capture().stats()) - before.getFirst())
                    .with("holders", WhyView.holdersJson(report))
                    .with("process", ProcessView.json(reports.process()).with("returned", others))
                    .display();
        }
        List<Display> parts = new ArrayList<>();
        for (int i = 0; i < devices.size(); i++) {
            Report report = reports.tensors().get(i);
            long returned = returned(report.capture().stats()) - before.get(i);
            if (devices.get(i).equals(Tensors.cpu()) && (others > 0 || !holders.isEmpty())) {
                parts.add(Display.group(
                        Display.text("Returned " + Bytes.format(returned + others) + " to the system. "
                                + Bytes.format(rss) + " is resident. " + Totals.line(report.capture())),
                        new Display.Findings(ProcessView.largest(holders, report))));
            } else {
                parts.add(WhyView.inShort("Returned " + Bytes.format(returned) + " to the system. ", report));
            }
        }
        long unpinned = pinned - Staging.reserved();
        return unpinned <= 0
                ? Display.paragraphs(parts)
                : Display.group(
                        Display.paragraphs(parts),
                        Display.text("Returned " + Bytes.format(unpinned) + " of pinned host memory."));
    }

    private static long returned(Map<String, Long> stats) {
        return requireNonNull(stats.get("reserved_bytes.all.freed"));
    }
}
