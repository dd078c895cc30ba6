package dev.tensorrepl.magics;

import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Snapshot;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.session.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Forgets variables. */
record Del(String name) implements Magic {
    /** What is known before the variables go. It holds none of them. */
    private record Before(Set<Long> buffers, List<String> results) {}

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
        Allocator allocator = options.allocator();
        Holders.collect(session, allocator);
        long allocated = allocator.current(Stat.ALLOCATED_BYTES);
        Before before = look(session, allocator, names);
        session.drop(Stream.concat(names.stream(), before.results().stream()).toList());
        Holders holders = Holders.find(session, allocator, Holders.Effort.ONE_HOLDER);
        long freed = Math.max(0, allocated - holders.snapshot().allocated());
        Diagnosis kept = new Diagnosis(holders, block -> before.buffers().contains(block.address()));
        if (options.json()) {
            return options.report()
                    .with("deleted", names)
                    .with("freed", freed)
                    .with("still_held", new WhyReport(kept).holdersJson())
                    .display();
        }
        String summary = "Deleted " + String.join(", ", names) + ".";
        if (freed > 0) {
            boolean cached = holders.snapshot().segments().stream().anyMatch(Snapshot.SegmentInfo::isIdle);
            summary += " Freed " + Bytes.format(freed) + (cached ? " for reuse; %gc returns it to the system." : ".");
        }
        if (!kept.groups().isEmpty()) {
            summary += freed > 0 ? " Still held:" : " Nothing was freed; it is still held:";
        }
        return Display.group(Display.text(summary), new Display.Findings(new WhyReport(kept).largest(false)));
    }

    private static Before look(Session session, Allocator allocator, List<String> names) {
        try {
            Holders holders = Holders.find(session, allocator, Holders.Effort.QUICK);
            return new Before(holders.buffersOfVariables(names), holders.resultsSharingWith(names));
        } catch (OutOfMemoryError e) {
            // Deleting is the way out of a full heap, so it must go on.
            return new Before(Set.of(), List.of());
        }
    }
}
