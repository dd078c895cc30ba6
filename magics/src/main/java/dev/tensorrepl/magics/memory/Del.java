package dev.tensorrepl.magics.memory;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.tensor.Device;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Forgets variables. */
record Del(String name) implements Magic {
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
        List<Device> devices = options.devices();
        List<Capture> before;
        Holdings holdings;
        try (Inspection inspection = new Inspection(session)) {
            before = inspection.capture(devices);
            holdings = holdingsIfRoom(inspection, before);
        }
        List<String> dropped = Stream.concat(names.stream(), holdings.resultsSharingWith(names).stream())
                .toList();
        Set<Long> reached = holdings.buffersOfVariables(dropped);
        // Other threads free buffers too, so only those count that the variables had. A class's are not known.
        boolean known = !holdings.bySerial().isEmpty()
                && session.variables().stream().map(Variable::name).toList().containsAll(names);
        Set<Long> named = holdings.buffersOfVariables(names);
        session.drop(dropped);
        List<Report> kept = Inspection.reports(
                session, devices, Effort.ONE_HOLDER, Inspection.IN_SHORT.only(block -> named.contains(block.serial())));
        Set<Long> left = kept.stream()
                .flatMap(report -> report.capture().blocks())
                .map(BlockInfo::serial)
                .collect(toSet());
        long freed = before.stream()
                .flatMap(Capture::allocatedBlocks)
                .filter(block -> !left.contains(block.serial()) && (!known || reached.contains(block.serial())))
                .mapToLong(BlockInfo::size)
                .sum();
        boolean cached = kept.stream()
                .flatMap(report -> report.capture().segments().stream())
                .anyMatch(Capture.SegmentInfo::isIdle);
        if (options.json()) {
            return options.report()
                    .with("deleted", names)
                    .with("freed", freed)
                    .with(
                            "still_held",
                            kept.stream()
                                    .flatMap(report -> WhyView.holdersJson(report).stream())
                                    .toList())
                    .display();
        }
        List<Display.Finding> held = kept.stream()
                .flatMap(report -> WhyView.largest(report).stream())
                .toList();
        String summary = "Deleted " + String.join(", ", names) + ".";
        if (freed > 0) {
            summary += " Freed " + Bytes.format(freed) + (cached ? " for reuse; %gc returns it to the system." : ".");
        }
        if (!held.isEmpty()) {
            summary += freed > 0 ? " Still held:" : " Nothing was freed; it is still held:";
        }
        return Display.group(Display.text(summary), new Display.Findings(held));
    }

    private static Holdings holdingsIfRoom(Inspection inspection, List<Capture> captures) {
        try {
            return inspection
                    .diagnose(captures, Effort.QUICK, Scope.OUTLINE.only(_ -> false))
                    .getFirst()
                    .holdings();
        } catch (OutOfMemoryError e) {
            // Deleting is the way out of a full heap, so it must go on.
            return new Holdings(Map.of());
        }
    }
}
