package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.memory.gc.Cleaners;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.diagnosis.Holders;
import dev.tensorrepl.report.process.Baseline;
import dev.tensorrepl.report.process.Survey;
import dev.tensorrepl.report.view.OutOfMemoryView;
import dev.tensorrepl.report.view.ProcessView;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CallSite;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.SnippetOrigin;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks at all of a session's memory, and follows the C heap from cell to cell for that. */
public final class ProcessWatch implements CellObserver {
    private static final long WORTH_A_NOTE = 64 * Bytes.MIB;

    /**
     * What one look found.
     *
     * @param tensors a report for each device that was asked about
     * @param host the one on the tensors that count toward RSS, which is among those if the host was asked about
     */
    public record Reports(List<Report> tensors, Report host, ProcessReport process) {}

    private record WholeCell(String label, String file, int line, String code) implements Place {}

    private final Session session;
    private final Baseline baseline = Baseline.now();
    private @Nullable SnippetOrigin running;

    public ProcessWatch(Session session) {
        this.session = session;
    }

    @Override
    public void started(int number, Cell cell) {
        running = new SnippetOrigin(number, cell, 0);
    }

    @Override
    public Display ended(int number, Cell cell) {
        noteGrowth();
        return Display.group();
    }

    public Reports reports(List<Device> devices, Effort effort, Scope scope) {
        try (Inspection inspection = new Inspection(session)) {
            return reports(inspection, devices, effort, scope, () -> null, false);
        }
    }

    /** For a reader who is shown the process only if its report is not quiet. */
    public Reports briefReports(List<Device> devices, Scope scope) {
        try (Inspection inspection = new Inspection(session)) {
            return reports(inspection, devices, Effort.EVERY_HOLDER, scope, () -> null, true);
        }
    }

    /** The subject is the object that the process's report is about, or null for all. It is asked for after a collection. */
    public Reports reports(
            Inspection inspection,
            List<Device> devices,
            Effort effort,
            Scope scope,
            Supplier<@Nullable Object> subject,
            boolean brief) {
        long returned = collect(inspection, devices, () -> {});
        Object focus = subject.get();
        Reports reports = survey(inspection, devices, effort, scope, focus, brief && returned == 0);
        String note = "Looking took a garbage collection, which returned " + Bytes.format(returned) + " to the system.";
        return returned == 0 || focus != null
                ? reports
                : new Reports(reports.tensors, reports.host, reports.process.withNote(note));
    }

    /** For a caller that has just called {@link #collect}. */
    public Reports survey(Inspection inspection, List<Device> devices, Effort effort, Scope scope) {
        return survey(inspection, devices, effort, scope, null, false);
    }

    private Reports survey(
            Inspection inspection,
            List<Device> devices,
            Effort effort,
            Scope scope,
            @Nullable Object focus,
            boolean brief) {
        List<Device> all = withHost(devices);
        List<Capture> captures = all.stream()
                .map(device -> Internals.backend(device).allocator().capture())
                .toList();
        int host = all.indexOf(Tensors.cpu());
        Survey survey = new Survey(
                new Survey.Program(baseline, captures.get(host), Staging.reserved(), session.heapReserve(), List.of()),
                focus,
                brief,
                extent -> inspection.search(captures, effort, extent));
        Holders holders = inspection.holders(survey.search(), captures);
        List<Report> tensors = captures.stream()
                .map(capture -> Diagnosis.of(capture, holders, scope))
                .toList();
        return new Reports(tensors.subList(0, devices.size()), tensors.get(host), survey.report(holders, scope));
    }

    /**
     * Frees all that is dead, shrinks the Java heap to what is left, and then does some more work.
     *
     * @return by how much RSS fell, if that is worth a word; else 0
     */
    public long collect(Inspection inspection, List<Device> devices, Runnable more) {
        long before = resident();
        long tensors = Internals.backend(Tensors.cpu()).allocator().current(Stat.RESERVED_BYTES);
        Cleaners.after(() -> JavaHeap.shrinkingIn(() -> inspection.collectAll(withHost(devices))));
        more.run();
        noteGrowth();
        long released = tensors - Internals.backend(Tensors.cpu()).allocator().current(Stat.RESERVED_BYTES);
        long returned = before - resident() - released;
        // What was there before the session is not the user's.
        return Math.min(returned, before - tensors - baseline.resident()) < WORTH_A_NOTE ? 0 : returned;
    }

    /** For an error of the JVM's own, which says only that there is no room. */
    public Optional<String> explain(CellFailure failure) {
        if (!failure.kind().equals(OutOfMemoryError.class.getSimpleName())) {
            return Optional.empty();
        }
        try {
            Reports reports = reports(
                    List.of(Tensors.cpu()),
                    Effort.QUICK,
                    Scope.EVERYTHING.largest(WhyView.MAX_IN_SHORT).only(_ -> false));
            String holders = OutOfMemoryView.holders(ProcessView.largest(reports.process.notable(), reports.host));
            return Optional.of(
                    holders.isEmpty()
                            ? "No variable holds much, so it was this cell's own work, which is free again."
                            : holders.strip());
        } catch (RuntimeException | VirtualMachineError e) {
            // The error itself matters more than its explanation.
            return Optional.empty();
        }
    }

    private void noteGrowth() {
        SnippetOrigin origin = running;
        if (origin != null) {
            baseline.note(() -> {
                Place start = new CellPlace(new CallSite(origin.start(), null));
                return new WholeCell(
                        origin.cell().file() == null ? "cell " + origin.number() : start.label(),
                        start.file(),
                        start.line(),
                        PlainText.cut(origin.cell().source(), 200).replaceAll("\\s+", " "));
            });
        }
    }

    private static List<Device> withHost(List<Device> devices) {
        return Stream.concat(devices.stream(), Stream.of(Tensors.cpu()))
                .distinct()
                .toList();
    }

    private static long resident() {
        return new SystemMemory().resident().orElse(0);
    }
}
