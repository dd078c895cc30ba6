package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.ProcessReport.Piece;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** The answer for another JVM: on one screen, as JSON, or as a page. */
public final class JvmView {
    private static final int ROOTS_LISTED = 20;

    /** What one root keeps. */
    private record Holder(String name, List<Piece> pieces) {
        long bytes(boolean alone) {
            return pieces.stream()
                    .filter(piece -> (piece.roots().size() == 1) == alone)
                    .mapToLong(Piece::bytes)
                    .sum();
        }
    }

    private final JvmReport report;
    private final Audience audience;
    private final boolean all;

    public JvmView(JvmReport report, boolean all) {
        this.report = report;
        this.audience = Audience.otherJvm(report.pid());
        this.all = all;
    }

    /** A failure comes first. Where there is growth, what is level is left out unless all is asked for. */
    public Display display() {
        return Verbosity.fit(
                all,
                verbosity -> Display.group(
                        heading(),
                        failure(),
                        growth(verbosity),
                        // Where nothing grew between two dumps, what is level is the answer.
                        report.growth()
                                                .filter(growth ->
                                                        !growth.rises().isEmpty()
                                                                || report.pid().isPresent())
                                                .isPresent()
                                        && !all
                                ? Display.group()
                                : Display.group(Display.text(""), holders(verbosity)),
                        all
                                ? Display.group(LedgerView.display(report.ledger()), WhyView.notes(report.methods()))
                                : Display.group(),
                        WhyView.notes(report.process().notes())));
    }

    /** For a report that has only the findings at one path. */
    public Display part(String path) {
        List<Finding> findings = report.process().findings();
        String reached =
                findings.isEmpty() ? "less than 64 KiB" : WhyView.byKind(findings, Finding::kind, Finding::bytes);
        return new WhyView(audience, all).part(path + " reaches " + reached, List.of(), findings);
    }

    public Display summary() {
        return Display.group(
                heading(),
                LedgerView.display(report.ledger()),
                WhyView.notes(report.methods()),
                WhyView.notes(report.process().notes()));
    }

    /** Lists the static fields and the threads, with what each keeps alive. */
    public Display roots() {
        List<Holder> holders = byRoot();
        List<List<String>> rows = holders.stream()
                .limit(all ? holders.size() : ROOTS_LISTED)
                .map(holder -> List.of(
                        holder.name,
                        Bytes.format(holder.bytes(true)),
                        holder.bytes(false) == 0 ? "" : Bytes.format(holder.bytes(false)),
                        WhyView.byKind(holder.pieces, Piece::kind, Piece::bytes)))
                .toList();
        return Display.group(
                new Display.Table(
                        List.of(
                                Display.Column.left("ROOT"),
                                Display.Column.right("KEEPS ALIVE"),
                                Display.Column.right("SHARES"),
                                Display.Column.left("OF")),
                        rows,
                        false),
                rows.size() == holders.size()
                        ? Display.group()
                        : Display.text("--all lists " + Words.count(holders.size() - rows.size(), "other") + "."),
                WhyView.notes(report.process().notes()));
    }

    public Json rootsJson() {
        return about().with(
                        "variables",
                        byRoot().stream()
                                .map(holder -> new Json()
                                        .with("name", holder.name)
                                        .with(
                                                "process",
                                                new Json()
                                                        .with("keeps_alive", holder.bytes(true))
                                                        .with("shares", holder.bytes(false))))
                                .toList());
    }

    public Json summaryJson() {
        return about().with("ledger", LedgerView.json(report.ledger()));
    }

    public Json json() {
        Json json = about().with(
                        "heap",
                        report.heap()
                                .map(heap ->
                                        new Json().with("bytes", heap.bytes()).with("objects", heap.count()))
                                .orElse(null))
                .with(
                        "out_of_memory",
                        report.failure()
                                .map(failure -> new Json()
                                        .with("thread", failure.thread())
                                        .with("place", failure.place())
                                        .with("stack", failure.stack()))
                                .orElse(null))
                .with("process", ReportJson.of(report.process()))
                .with("methods", report.methods());
        report.growth().ifPresent(growth -> json.with("growth", ReportJson.of(growth.rises())));
        return json;
    }

    /** It needs no script or network. */
    public String page() {
        Verbosity roomy = all ? Verbosity.ALL : new Verbosity(ROOTS_LISTED, ROOTS_LISTED, ROOTS_LISTED, true);
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put(
                "In short",
                Display.group(
                        heading(), failure(), WhyView.notes(report.process().notes())));
        sections.put("Growth", growth(roomy));
        sections.put("Holders", holders(roomy));
        sections.put("Ledger", Display.group(LedgerView.display(report.ledger()), WhyView.notes(report.methods())));
        sections.values().removeIf(section -> section.leaves().isEmpty());
        return Html.page("Memory in " + PlainText.line(report.source()), sections);
    }

    private Json about() {
        return new Json()
                .with("format", Json.FORMAT)
                .with("source", report.source())
                .with("pid", report.pid().isPresent() ? report.pid().getAsLong() : null)
                .with("java", report.java().isEmpty() ? null : report.java());
    }

    public Display marked() {
        return Display.group(
                Display.text("Marked."),
                heading(),
                WhyView.notes(report.process().notes()));
    }

    private Display heading() {
        List<String> figures = new ArrayList<>();
        report.pid().ifPresent(_ -> figures.add(Bytes.format(report.total()) + " resident (RSS)"));
        report.heap()
                .ifPresent(heap ->
                        figures.add(Bytes.format(heap.bytes()) + " in " + Words.count(heap.count(), "live object")));
        return Display.paragraph(PlainText.line(report.source())
                + (report.java().isEmpty() ? "" : ", Java " + report.java()) + ": " + String.join(", with ", figures));
    }

    private Display failure() {
        return report.failure()
                .map(failure -> Display.group(
                        Display.paragraph("Out of memory in " + failure.thread()
                                + (failure.place().isEmpty() ? "" : ", at " + failure.place())),
                        new Display.Group(failure.stack().stream()
                                .filter(_ -> all)
                                .map(call -> Display.text("    at " + call))
                                .toList())))
                .orElse(Display.group());
    }

    private Display growth(Verbosity verbosity) {
        return report.growth()
                .map(growth -> WhyView.section(
                        Bytes.formatChange(growth.total())
                                + (report.pid().isPresent() ? " of RSS " : " of live objects ")
                                + growth.span()
                                + (!growth.rises().isEmpty()
                                        ? ". These grew:"
                                        : report.heap().isEmpty()
                                                ? "."
                                                : ". No holder grew by " + Bytes.format(growth.least()) + " or more."),
                        new FindingsView(audience, verbosity)
                                .signed()
                                .rows(growth.rises(), Finding.bytes(growth.rises()))))
                .orElse(Display.group());
    }

    private Display holders(Verbosity verbosity) {
        return new Display.Entries(
                new WhyView(audience, all).rows(report.process(), List.of(), new FindingsView(audience, verbosity)));
    }

    private List<Holder> byRoot() {
        Map<String, List<Piece>> pieces = new HashMap<>();
        report.process()
                .pieces()
                .forEach(piece -> piece.roots().stream()
                        .map(Root::name)
                        .distinct()
                        .forEach(name -> pieces.computeIfAbsent(name, _ -> new ArrayList<>())
                                .add(piece)));
        return pieces.entrySet().stream()
                .map(root -> new Holder(root.getKey(), root.getValue()))
                .filter(holder -> holder.bytes(true) + holder.bytes(false) >= 64 * Bytes.KIB)
                .sorted(comparingLong((Holder holder) -> -holder.bytes(true) - holder.bytes(false))
                        .thenComparing(Holder::name))
                .toList();
    }
}
