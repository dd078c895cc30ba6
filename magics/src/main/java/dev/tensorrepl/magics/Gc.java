package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.backend.Backends;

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
        Display report = options.onEachDevice(each -> collect(each, session));
        if (!options.deviceGiven()) {
            Backends.opened().forEach(device -> Backends.of(device).trim());
        }
        long unpinned = pinned - Staging.reserved();
        return unpinned <= 0 || options.json()
                ? report
                : Display.group(report, Display.text("Returned " + Bytes.format(unpinned) + " of pinned host memory."));
    }

    private static Display collect(Options options, Session session) {
        Allocator allocator = options.allocator();
        long before = allocator.current(Stat.RESERVED_BYTES);
        Backends.of(options.device()).trim();
        Holders.collect(session, allocator);
        allocator.releaseCache();
        long returned = Math.max(0, before - allocator.current(Stat.RESERVED_BYTES));
        Holders holders = Holders.afterCollecting(session, allocator, Holders.Effort.ONE_HOLDER);
        Capture snapshot = holders.capture();
        WhyReport report = new WhyReport(new Diagnosis(holders));
        if (options.json()) {
            return Words.totals(options.report().with("returned", returned), snapshot)
                    .with("holders", report.holdersJson())
                    .display();
        }
        return Display.group(
                Display.text("Returned " + Bytes.format(returned) + " to the system. " + Words.totals(snapshot)),
                new Display.Findings(report.largest(false)));
    }
}
