package dev.tensorrepl.magics.memory;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.ModelNames;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.ProcessReport.Piece;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.DeletedMemory;
import dev.tensorrepl.report.view.ReportJson;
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
record Del(String name, ProcessWatch process) implements Magic {
    private record Before(List<Capture> captures, Holdings holdings, ProcessReport process) {}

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
        Before found = look(session, devices);
        List<Capture> before = found.captures;
        Holdings holdings = found.holdings;
        List<Piece> pieces = found.process.pieces().stream()
                .filter(piece -> piece.roots().stream().anyMatch(root -> isAmong(root, names)))
                .toList();
        Stream<String> sharing = pieces.stream()
                .filter(piece -> piece.bytes() >= Bytes.MIB)
                .flatMap(piece -> piece.roots().stream())
                .filter(root -> root.kind() == Root.Kind.RESULT)
                .map(Root::name);
        List<String> dropped = Stream.of(names.stream(), holdings.resultsSharingWith(names).stream(), sharing)
                .flatMap(each -> each)
                .distinct()
                .toList();
        DeletedMemory others = new DeletedMemory(pieces, root -> isAmong(root, dropped));
        Set<Long> reached = holdings.buffersOfVariables(dropped);
        // Other threads free buffers too, so only those count that the variables had. A class's are not known.
        boolean known = !holdings.bySerial().isEmpty()
                && session.variables().stream().map(Variable::name).toList().containsAll(names);
        Set<Long> named = holdings.buffersOfVariables(names);
        session.drop(dropped);
        Scope scope = Inspection.IN_SHORT.only(block -> named.contains(block.serial()));
        Analysis after = others.isNotable()
                ? process.reports(devices, Effort.ONE_HOLDER, scope)
                : Analysis.of(Inspection.reports(session, devices, Effort.ONE_HOLDER, scope));
        others.check(found.process, after.process());
        List<Report> kept = after.devices();
        List<Finding> tensorsKept =
                kept.stream().flatMap(report -> report.findings().stream()).toList();
        List<Finding> othersKept = others.stillHeld(after.process());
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
                    .with("still_held", ReportJson.of(tensorsKept))
                    .with("process", others.json().with("still_held", ReportJson.of(othersKept)))
                    .display();
        }
        String summary = "Deleted " + String.join(", ", names) + ".";
        if (freed > 0) {
            summary += " Freed " + Bytes.format(freed) + (cached ? " for reuse; %gc returns it to the system." : ".");
        }
        summary += others.sentences();
        if (!tensorsKept.isEmpty() || !othersKept.isEmpty()) {
            summary += freed > 0 || !others.sentences().isEmpty()
                    ? " Still held:"
                    : " Nothing was freed; it is still held:";
        }
        return ModelNames.shortView(session).inShort(summary, kept, othersKept);
    }

    private Before look(Session session, List<Device> devices) {
        try (Inspection inspection = new Inspection(session)) {
            List<Capture> captures = inspection.capture(devices);
            try {
                Analysis reports = process.survey(inspection, devices, Effort.QUICK, Scope.OUTLINE.only(_ -> false));
                return new Before(captures, reports.first().holdings(), reports.process());
            } catch (OutOfMemoryError e) {
                // Deleting is the way out of a full heap, so it must go on.
                return new Before(captures, new Holdings(Map.of()), ProcessReport.NONE);
            }
        }
    }

    private static boolean isAmong(Root root, List<String> names) {
        return root.isVariable() && names.contains(root.name());
    }
}
