package dev.tensorrepl.magics.memory;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.cells.Probe;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.Models;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.ProcessWatch.Reports;
import dev.tensorrepl.magics.inspection.Staging;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.report.view.ProcessView;
import dev.tensorrepl.report.view.RolesView;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.tensor.Tensors;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Names who holds memory, and the fix. */
record Why(ProcessWatch process) implements Magic {
    private static final Object NOTHING = new Object();

    @Override
    public Usage usage() {
        return new Usage(
                "%why",
                "[EXPRESSION | POINTER | --peak] [--all] " + Options.USUAL,
                "Says who holds memory, where it was made, and how to free it",
                """
                It covers tensors, Java objects, direct buffers, mapped files, arenas and libraries' native memory.
                A fix's figure is what allocated memory falls by.
                With a variable, an expression, a path from a report or a pointer, it looks at that memory only.
                --peak shows what was alive at the highest point since resetPeakMemoryStats(), by the line that made it.""");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        if (call.words().contains("--peak")) {
            return peak(Options.only(call.withArguments(call.arguments().replace("--peak", ""))), session);
        }
        Options options = Options.of(call);
        String subject = options.rest().code().source().replaceFirst(";$", "");
        Scope scope =
                options.json() || options.all() ? Scope.EVERYTHING : Scope.EVERYTHING.largest(WhyView.MAX_ENTRIES);
        if (subject.isEmpty()) {
            return everything(
                    options,
                    options.json()
                            ? process.reports(options.shownDevices(), Effort.EVERY_HOLDER, scope)
                            : process.briefReports(options.shownDevices(), scope),
                    session);
        } else if (subject.matches("0[xX]\\p{XDigit}{1,15}[lL]?")) {
            return pointer(Long.parseLong(subject.replaceAll("^..|[lL]", ""), 16), options, scope, session);
        }
        return subject(call.code(subject), options, scope, session);
    }

    private static Display everything(Options options, Reports reports, Session session) {
        if (options.json()) {
            return json(reports.tensors().getFirst(), reports.process())
                    .withAll(Models.roles(reports.tensors().getFirst().capture(), session)
                            .json())
                    .display();
        }
        boolean ofHost = !options.deviceGiven() || options.device().equals(Tensors.cpu());
        boolean whole = ofHost && !reports.process().quiet();
        List<Display> parts = new ArrayList<>(reports.tensors().stream()
                .filter(report -> !whole || !isOnHost(report))
                .map(report -> Display.group(
                        WhyView.full(Totals.line(report.capture()), report, options.all()),
                        Models.roles(report.capture(), session).display(options.all())))
                .toList());
        if (whole) {
            parts.add(Display.group(
                    ProcessView.full(reports.process(), reports.host(), ProcessView.Reader.REPL, options.all()),
                    Models.roles(reports.host().capture(), session).display(options.all())));
        }
        return Staging.after(Display.paragraphs(parts));
    }

    @SuppressWarnings("UnusedVariable") // The interpreter keeps what a local variable refers to.
    private Display subject(Cell expression, Options options, Scope scope, Session session) {
        String name = expression.source();
        Supplier<@Nullable Object> value;
        try {
            value = evaluate(expression, session);
        } catch (CellFailure failure) {
            if (!failure.kind().equals("CompileError")) {
                throw failure;
            }
            return path(name, options, scope, session).orElseThrow(() -> failure);
        }
        try (Inspection inspection = new Inspection(session)) {
            // What the expression has made just now must be free to die.
            Object held = value.get();
            Set<Long> buffers = inspection.buffersOf(held);
            WeakReference<Object> focus = new WeakReference<>(held);
            held = null;
            Reports reports = process.reports(
                    inspection,
                    options.devices(),
                    Effort.EVERY_HOLDER,
                    scope.only(block -> buffers.contains(block.serial())),
                    () -> requireNonNullElse(focus.get(), NOTHING),
                    !options.json());
            return part(name, options, reports, buffers, reports.process().entries());
        }
    }

    /** For a path from a report, which is not Java. */
    private Optional<Display> path(String path, Options options, Scope scope, Session session) {
        Set<Long> buffers =
                Inspection.outline(session, options.devices()).holdings().buffersAt(path);
        Reports reports = process.reports(
                options.devices(), Effort.EVERY_HOLDER, scope.only(block -> buffers.contains(block.serial())));
        List<ProcessReport.Entry> entries = reports.process().entries().stream()
                .filter(entry -> entry.paths().stream().anyMatch(Holdings.atOrBelow(path)))
                .toList();
        return buffers.isEmpty() && entries.isEmpty()
                ? Optional.empty()
                : Optional.of(part(path, options, reports, buffers, entries));
    }

    private static Display part(
            String subject, Options options, Reports reports, Set<Long> buffers, List<ProcessReport.Entry> found) {
        List<Report> tensors = withBytes(reports.tensors());
        List<ProcessReport.Entry> entries = found.stream()
                .filter(entry -> options.all() || buffers.isEmpty() || !entry.minor())
                .toList();
        if (options.json()) {
            return json(tensors.getFirst(), reports.process().withEntries(found))
                    .display();
        }
        String gone = options.deviceGiven()
                ? " holds no tensor memory on " + options.device()
                : " made its tensors just now, and nothing holds them";
        List<Display> parts = new ArrayList<>(tensors.stream()
                .map(report -> WhyView.full(subject + reach(report, buffers, gone), report, options.all()))
                .toList());
        if (!entries.isEmpty()) {
            Report first = tensors.getFirst();
            String kinds = ProcessView.byKind(entries, ProcessReport.Entry::kind, ProcessReport.Entry::bytes);
            String heading =
                    subject + (first.bytes() > 0 ? reach(first, buffers, gone) + ", and " : " reaches ") + kinds;
            parts.set(0, ProcessView.part(heading, entries, first, options.all()));
        }
        return Display.paragraphs(parts);
    }

    private static Json json(Report tensors, ProcessReport process) {
        return WhyView.json(tensors).with("process", ProcessView.json(process));
    }

    private static Display peak(Options options, Session session) {
        Inspection.collect(session, options.allocator());
        Peak peak = options.allocator().describePeak();
        RolesView roles = Models.roles(peak.parts(), session);
        return options.json()
                ? PeakView.json(peak).withAll(roles.json()).display()
                : Display.group(PeakView.display(peak, options.all()), roles.display(options.all()));
    }

    private static String reach(Report report, Set<Long> buffers, String gone) {
        int count = report.entries().stream()
                .mapToInt(entry -> entry.blocks().size())
                .sum();
        if (count > 0) {
            return " reaches " + Bytes.format(report.bytes()) + " in " + Words.count(count, "buffer") + where(report);
        }
        return buffers.isEmpty() ? " holds no tensor memory" : gone;
    }

    private static Display pointer(long pointer, Options options, Scope scope, Session session) {
        Predicate<BlockInfo> around = block -> pointer >= block.address() && pointer < block.address() + block.size();
        Report report = withBytes(
                        Inspection.reports(session, options.devices(), Effort.EVERY_HOLDER, scope.only(around)))
                .getFirst();
        if (report.bytes() == 0) {
            throw new IllegalArgumentException(
                    Bytes.pointer(pointer) + " is not in memory that " + options.device() + " has reserved");
        }
        String heading = Bytes.pointer(pointer) + " is in " + (report.entries().isEmpty() ? "a free" : "an allocated")
                + " block of " + Bytes.format(report.bytes()) + where(report);
        return options.json() ? WhyView.json(report).display() : WhyView.full(heading, report, options.all());
    }

    /** Runs the expression now, since it may allocate, and leaves taking its value until other threads hold still. */
    private static Supplier<@Nullable Object> evaluate(Cell expression, Session session) {
        for (Variable variable : session.variables()) {
            if (variable.name().equals(expression.source())) {
                return variable::peek;
            }
        }
        var _ = session.prepare(Probe.class.getName() + ".keep(", expression, ");")
                .getAsLong();
        return Probe::take;
    }

    /** Or else the first, which is about the device that was asked for. */
    private static List<Report> withBytes(List<Report> reports) {
        List<Report> found =
                reports.stream().filter(report -> report.bytes() > 0).toList();
        return found.isEmpty() ? reports.subList(0, 1) : found;
    }

    private static String where(Report report) {
        return isOnHost(report) ? "" : " on " + report.capture().device();
    }

    private static boolean isOnHost(Report report) {
        return report.capture().device().equals("cpu");
    }
}
