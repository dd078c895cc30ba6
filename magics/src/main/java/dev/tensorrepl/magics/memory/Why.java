package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.cells.Probe;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** Names who holds memory, and the fix. */
final class Why implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%why",
                "[EXPRESSION | POINTER | --peak] [--all] " + Options.USUAL,
                "Says who holds memory, where it was made, and how to free it",
                """
                Every reserved byte is in one entry. A fix's figure is what allocated memory falls by.
                With a variable, an expression, a path from a report or a pointer, it looks at those buffers only.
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
            List<Report> reports = Inspection.reports(session, options.shownDevices(), Effort.EVERY_HOLDER, scope);
            Display display = display(options, reports, report -> Totals.line(report.capture()));
            return options.json() ? display : Staging.after(display);
        } else if (subject.matches("0[xX]\\p{XDigit}{1,15}[lL]?")) {
            return pointer(Long.parseLong(subject.replaceAll("^..|[lL]", ""), 16), options, scope, session);
        }
        Function<Inspection, Set<Long>> lookup = lookup(call.code(subject), options, session);
        try (Inspection inspection = new Inspection(session)) {
            Set<Long> buffers = lookup.apply(inspection);
            List<Report> reports = inspection.diagnose(
                    inspection.capture(options.devices()),
                    Effort.EVERY_HOLDER,
                    scope.only(block -> buffers.contains(block.serial())));
            String gone = options.deviceGiven()
                    ? " holds no tensor memory on " + options.device()
                    : " made its tensors just now, and nothing holds them";
            return display(options, withBytes(reports), report -> subject + reach(report, buffers, gone));
        }
    }

    private static Display peak(Options options, Session session) {
        Inspection.collect(session, options.allocator());
        Peak peak = options.allocator().describePeak();
        return options.json() ? PeakView.json(peak).display() : PeakView.display(peak, options.all());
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
        return display(options, List.of(report), _ -> heading);
    }

    /** Runs the expression now, since it may allocate, and leaves finding its buffers to the inspection. */
    private static Function<Inspection, Set<Long>> lookup(Cell expression, Options options, Session session) {
        for (Variable variable : session.variables()) {
            if (variable.name().equals(expression.source())) {
                return inspection -> inspection.buffersOf(variable.peek());
            }
        }
        LongSupplier evaluation;
        try {
            evaluation = session.prepare(Probe.class.getName() + ".keep(", expression, ");");
        } catch (CellFailure notJava) {
            Set<Long> atPath = Inspection.reports(session, options.devices(), Effort.ONE_HOLDER, Scope.OUTLINE)
                    .getFirst()
                    .holdings()
                    .buffersAt(expression.source());
            if (atPath.isEmpty()) {
                throw notJava;
            }
            return _ -> atPath;
        }
        var _ = evaluation.getAsLong();
        return inspection -> inspection.buffersOf(Probe.take());
    }

    /** Or else the first, which is about the device that was asked for. */
    private static List<Report> withBytes(List<Report> reports) {
        List<Report> found =
                reports.stream().filter(report -> report.bytes() > 0).toList();
        return found.isEmpty() ? reports.subList(0, 1) : found;
    }

    private static String where(Report report) {
        return report.capture().device().equals("cpu")
                ? ""
                : " on " + report.capture().device();
    }

    private static Display display(Options options, List<Report> reports, Function<Report, String> heading) {
        return options.json()
                ? WhyView.json(reports.getFirst()).display()
                : Display.paragraphs(reports.stream()
                        .map(report -> WhyView.full(heading.apply(report), report, options.all()))
                        .toList());
    }
}
