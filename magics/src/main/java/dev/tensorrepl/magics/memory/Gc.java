package dev.tensorrepl.magics.memory;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Gives reusable memory back. */
final class Gc implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%gc",
                Options.USUAL,
                "Returns reusable memory to the system, and says who holds the rest",
                "It first releases results such as $5, unless history=all, and finds the tensors that are dead.");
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
        List<Report> reports = collect(devices, session);
        Display report = Display.paragraphs(IntStream.range(0, devices.size())
                .mapToObj(i -> display(reports.get(i), before.get(i), options.json()))
                .toList());
        long unpinned = pinned - Staging.reserved();
        return unpinned <= 0 || options.json()
                ? report
                : Display.group(report, Display.text("Returned " + Bytes.format(unpinned) + " of pinned host memory."));
    }

    private static List<Report> collect(List<Device> devices, Session session) {
        List<Allocator> allocators = devices.stream()
                .map(device -> Internals.backend(device).allocator())
                .toList();
        try (Inspection inspection = new Inspection(session)) {
            // The allocators see no reason to collect, but the Java heap may shrink.
            if (allocators.stream().noneMatch(Allocator::anyEscaped)) {
                FullCollection.run();
            }
            for (Allocator allocator : allocators) {
                Inspection.collect(session, allocator);
                allocator.releaseCache();
            }
            return inspection.diagnose(
                    allocators.stream().map(Allocator::capture).toList(), Effort.ONE_HOLDER, Inspection.IN_SHORT);
        }
    }

    private static long returned(Map<String, Long> stats) {
        return requireNonNull(stats.get("reserved_bytes.all.freed"));
    }

    private static Display display(Report report, long returnedBefore, boolean json) {
        Capture capture = report.capture();
        long returned = returned(capture.stats()) - returnedBefore;
        if (json) {
            return Totals.json(capture)
                    .with("returned", returned)
                    .with("holders", WhyView.holdersJson(report))
                    .display();
        }
        return WhyView.inShort("Returned " + Bytes.format(returned) + " to the system. ", report);
    }
}
