package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.memory.gc.Cleaners;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.diagnosis.Holders;
import dev.tensorrepl.report.process.Baseline;
import dev.tensorrepl.report.process.Reclaimed;
import dev.tensorrepl.report.process.Survey;
import dev.tensorrepl.report.view.OutOfMemoryView;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.runtime.LibraryResults;
import dev.tensorrepl.session.source.CallSite;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.SnippetOrigin;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks at all of a session's memory, and follows the C heap from cell to cell for that. */
public final class ProcessWatch implements CellObserver {
    private static final long WORTH_A_NOTE = 64 * Bytes.MIB;

    private record WholeCell(String label, String file, int line, String code) implements Place {}

    private final Session session;
    private final Baseline baseline = Baseline.now();
    private @Nullable SnippetOrigin running;

    public ProcessWatch(Session session) {
        this.session = session;
        CellPlace.Locator locator = new CellPlace.Locator(session);
        LibraryResults.setListener(result -> baseline.sites.got(result, locator));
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

    public Analysis reports(List<Device> devices, Effort effort, Scope scope) {
        try (Inspection inspection = new Inspection(session)) {
            return reports(inspection, devices, effort, scope, () -> null, false);
        }
    }

    /** What a {@link Difference} needs of its earlier moment, which names no holder of a tensor. */
    public Analysis before(Device device) {
        return reports(List.of(device), Effort.QUICK, Scope.OUTLINE.only(_ -> false));
    }

    /** What a {@link Difference} needs of its later moment. */
    public Analysis after(Device device) {
        return reports(List.of(device), Effort.ONE_HOLDER, Scope.OUTLINE);
    }

    /** An analysis that skips the ledger of RSS where nothing besides tensors is worth showing. */
    public Analysis briefReports(List<Device> devices, Scope scope) {
        try (Inspection inspection = new Inspection(session)) {
            return reports(inspection, devices, Effort.EVERY_HOLDER, scope, () -> null, true);
        }
    }

    /** The subject is the object that the process's report is about, or null for all. It is asked for after a collection. */
    public Analysis reports(
            Inspection inspection,
            List<Device> devices,
            Effort effort,
            Scope scope,
            Supplier<@Nullable Object> subject,
            boolean brief) {
        long inUse = CHeap.inUse();
        long returned = collect(inspection, devices, () -> {});
        Reclaimed reclaimed = Reclaimed.since(inUse);
        Object focus = subject.get();
        Analysis reports = survey(
                inspection,
                devices,
                effort,
                scope,
                focus,
                brief && returned == 0 && !reclaimed.isMuch(),
                Allocator::capture);
        String note = "Looking took a garbage collection, which returned " + Bytes.format(returned) + " to the system.";
        ProcessReport process = reclaimed.addTo(reports.process());
        return focus != null ? reports : reports.with(returned == 0 ? process : process.withNote(note));
    }

    /** An analysis whose capture has the allocator's events, and these phases. */
    public Analysis withHistory(Device device, List<Capture.Phase> phases, Effort effort, Scope scope) {
        try (Inspection inspection = new Inspection(session)) {
            collect(inspection, List.of(device), () -> {});
            return survey(
                    inspection,
                    List.of(device),
                    effort,
                    scope,
                    null,
                    false,
                    allocator -> allocator.captureWithEvents().withPhases(phases));
        }
    }

    /** Analyses without collecting, for a caller that has just called {@link #collect}. */
    public Analysis survey(Inspection inspection, List<Device> devices, Effort effort, Scope scope) {
        return survey(inspection, devices, effort, scope, null, false, Allocator::capture);
    }

    private Analysis survey(
            Inspection inspection,
            List<Device> devices,
            Effort effort,
            Scope scope,
            @Nullable Object focus,
            boolean brief,
            Function<Allocator, Capture> capturer) {
        List<Device> all = withHost(devices);
        List<Capture> captures = all.stream()
                .map(device -> capturer.apply(Internals.backend(device).allocator()))
                .toList();
        int host = all.indexOf(Tensors.cpu());
        Survey survey = new Survey(
                new Survey.Program(baseline, captures.get(host), Staging.reserved(), session.heapReserve(), List.of()),
                focus,
                brief,
                extent -> inspection.search(captures, effort, extent));
        Holders holders = inspection.holders(survey.search(), captures);
        List<Report> tensors = captures.stream()
                .limit(devices.size())
                .map(capture -> Diagnosis.of(capture, holders, scope))
                .toList();
        return new Analysis(tensors, survey.report(holders, scope));
    }

    /**
     * Frees all that is dead, shrinks the Java heap to what is left, and then does some more work.
     *
     * @return by how much RSS fell, if that is worth a word; else 0
     */
    public long collect(Inspection inspection, List<Device> devices, Runnable more) {
        noteGrowth();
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

    /** Names the holders after the JVM's own {@code OutOfMemoryError}, which says only that there is no room. */
    public Optional<String> explain(CellFailure failure) {
        if (!failure.kind().equals(OutOfMemoryError.class.getSimpleName())) {
            return Optional.empty();
        }
        try {
            Analysis reports = reports(
                    List.of(Tensors.cpu()),
                    Effort.QUICK,
                    Scope.EVERYTHING.largest(WhyView.MAX_IN_SHORT).only(_ -> false));
            String holders = OutOfMemoryView.holders(reports.process().notable());
            return Optional.of(
                    holders.isEmpty()
                            ? "No variable holds much, so it was this cell's own work, which is free again."
                            : holders);
        } catch (RuntimeException | VirtualMachineError e) {
            // The error itself matters more than its explanation.
            return Optional.empty();
        }
    }

    private void noteGrowth() {
        SnippetOrigin origin = running;
        if (origin != null) {
            Supplier<Place> cell = () -> wholeCell(origin);
            baseline.sites.endCell(cell, baseline.note(cell), new SessionHeap(session));
        }
    }

    private static Place wholeCell(SnippetOrigin origin) {
        Place start = new CellPlace(new CallSite(origin.start(), null));
        return new WholeCell(
                origin.cell().file() == null ? "cell " + origin.number() : start.label(),
                start.file(),
                start.line(),
                PlainText.cut(origin.cell().source(), 200).replaceAll("\\s+", " "));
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
