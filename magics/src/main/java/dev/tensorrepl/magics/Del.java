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
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Forgets variables. */
record Del(String name) implements Magic {
    /** What is known before the variables go. It holds none of them. */
    private record Before(Allocator allocator, long allocated, Set<Long> buffers, List<String> results) {}

    @Override
    public Usage usage() {
        return new Usage(
                name,
                "NAME...",
                "Forgets variables, methods or classes, and says what that freed",
                "A result such as $5 that shares a buffer with them goes too, unless history=all.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return session.names();
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        List<String> names = options.rest().words().stream()
                .flatMap(word -> Stream.of(word.split(",")))
                .filter(word -> !word.isEmpty())
                .distinct()
                .toList();
        if (names.isEmpty()) {
            throw new IllegalArgumentException("needs the name of a variable");
        }
        List<Before> devices = options.forEachDevice().stream()
                .map(each -> look(session, each.allocator(), names))
                .toList();
        session.drop(Stream.concat(names.stream(), devices.stream().flatMap(before -> before.results().stream()))
                .distinct()
                .toList());
        long freed = 0;
        boolean cached = false;
        List<WhyReport> kept = new ArrayList<>();
        for (Before before : devices) {
            Holders holders = Holders.find(session, before.allocator(), Holders.Effort.ONE_HOLDER);
            freed += Math.max(0, before.allocated() - holders.capture().allocated());
            cached |= holders.capture().segments().stream().anyMatch(Capture.SegmentInfo::isIdle);
            kept.add(new WhyReport(
                    new Diagnosis(holders, block -> before.buffers().contains(block.address()))));
        }
        if (options.json()) {
            return options.report()
                    .with("deleted", names)
                    .with("freed", freed)
                    .with(
                            "still_held",
                            kept.stream()
                                    .flatMap(report -> report.holdersJson().stream())
                                    .toList())
                    .display();
        }
        List<Display.Finding> held =
                kept.stream().flatMap(report -> report.largest(false).stream()).toList();
        String summary = "Deleted " + String.join(", ", names) + ".";
        if (freed > 0) {
            summary += " Freed " + Bytes.format(freed) + (cached ? " for reuse; %gc returns it to the system." : ".");
        }
        if (!held.isEmpty()) {
            summary += freed > 0 ? " Still held:" : " Nothing was freed; it is still held:";
        }
        return Display.group(Display.text(summary), new Display.Findings(held));
    }

    private static Before look(Session session, Allocator allocator, List<String> names) {
        Holders.collect(session, allocator);
        long allocated = allocator.current(Stat.ALLOCATED_BYTES);
        try {
            Holders holders = Holders.find(session, allocator, Holders.Effort.QUICK);
            return new Before(
                    allocator, allocated, holders.buffersOfVariables(names), holders.resultsSharingWith(names));
        } catch (OutOfMemoryError e) {
            // Deleting is the way out of a full heap, so it must go on.
            return new Before(allocator, allocated, Set.of(), List.of());
        }
    }
}
