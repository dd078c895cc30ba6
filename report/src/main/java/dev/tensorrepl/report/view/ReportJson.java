package dev.tensorrepl.report.view;

import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.Report;
import java.util.List;
import java.util.stream.Stream;

/** Writes reports and their findings as JSON, whatever their source. Keys are only ever added. */
public final class ReportJson {

    private ReportJson() {}

    public static Json of(Analysis analysis) {
        return of(analysis.first()).with("process", of(analysis.process()));
    }

    public static Json of(Report report) {
        Json classes = new Json();
        Stream.of(MemoryKind.values())
                .filter(MemoryKind::isOfAllocator)
                .forEach(kind -> classes.with(kind.key(), report.bytes(kind)));
        return Totals.json(report.capture())
                .with("classes", classes)
                .with("entries", of(report.findings()))
                .with("caveats", report.caveats());
    }

    public static Json of(ProcessReport process) {
        return new Json()
                .with(
                        "rss",
                        process.ledger()
                                .filter(Ledger::isResident)
                                .map(ledger -> ledger.total().bytes())
                                .orElse(null))
                .with("classes", process.ledger().map(LedgerView::classes).orElse(null))
                .with("entries", of(process.findings()))
                .with("notes", process.notes());
    }

    public static List<Json> of(List<Finding> findings) {
        return findings.stream().map(ReportJson::of).toList();
    }

    /** What was alive at some moment, with an entry for each line. */
    static List<Json> byLine(List<? extends Allocation> parts) {
        return of(Places.findings(parts));
    }

    static Json of(Finding finding) {
        Json json = new Json().with("class", finding.kind().key()).with("bytes", finding.bytes());
        if (finding.kind().isOfAllocator()) {
            json.with("allocated", finding.withRounding().bytes())
                    .with(
                            "buffers",
                            finding.made().stream()
                                    .mapToInt(Allocation::buffers)
                                    .sum())
                    .with("last_used", Places.json(Places.lastUsed(finding)))
                    .with("locked", shares(Places.locked(finding)));
        } else {
            json.with("resident", finding.resident());
        }
        List<Json> fixes = finding.fixes().stream().map(ReportJson::of).toList();
        return json.with("paths", finding.paths())
                .with("remark", finding.remark())
                .with("made", shares(Places.of(finding.made(), Allocation::madeAt)))
                .with("fix", fixes.isEmpty() ? null : fixes.getFirst())
                .with("other_fix", fixes.size() < 2 ? null : fixes.get(1));
    }

    private static Json of(Fix fix) {
        return new Json()
                .with("commands", fix.commands())
                .with("advice", fix.advice())
                .with("frees", fix.frees())
                .with("loses", fix.loss().key())
                .with("returns", fix.returns().isPresent() ? fix.returns().getAsLong() : null)
                .with("note", fix.note())
                .with("needs_gc", fix.needsGc())
                .with("breaks_model", fix.breaksModel());
    }

    private static List<Json> shares(List<? extends Places.Portion<?>> shares) {
        return shares.stream().map(Places.Portion::json).toList();
    }
}
