package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.summingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.ProcessReport.Entry;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Who holds the process's memory, with its tensors among the rest. */
public final class ProcessView {
    private static final long WORTH_A_LINE = 32 * Bytes.MIB;
    private static final int MAX_PLACES = 3;

    /** The words that differ between the REPL and other programs. */
    public enum Reader {
        REPL(
                "the JVM and REPL",
                "all else; %mem_summary splits it",
                "%gc returns it to the system",
                "%gc returns it to the system",
                "%why --all lists them"),
        PROGRAM(
                "the JVM",
                "all else",
                "the collector decides when to return it",
                "jcmd PID System.trim_native_heap returns it",
                "toJson() lists them");

        private final String rest;
        private final String aboutRest;
        private final String emptyHeap;
        private final String freeCHeap;
        private final String more;

        Reader(String rest, String aboutRest, String emptyHeap, String freeCHeap, String more) {
            this.rest = rest;
            this.aboutRest = aboutRest;
            this.emptyHeap = emptyHeap;
            this.freeCHeap = freeCHeap;
            this.more = more;
        }
    }

    private ProcessView() {}

    /** Every resident byte, the largest entry first, whatever its kind. */
    public static Display full(ProcessReport process, Report tensors, Reader reader, boolean all) {
        List<Entry> entries = all ? process.entries() : process.notable();
        int shown = all || entries.size() <= WhyView.MAX_ENTRIES ? entries.size() : WhyView.MAX_ENTRIES - 1;
        // Beside the rest, a few small tensors are no news.
        boolean fewTensors = !all && tensors.bytes() < Bytes.MIB;
        List<Sized> findings = new ArrayList<>(fewTensors ? List.of() : WhyView.findings(tensors, all));
        entries.subList(0, shown).forEach(entry -> findings.add(finding(entry, all)));
        List<Display.Finding> last = new ArrayList<>(fewTensors ? List.of() : WhyView.others(tensors, all));
        if (fewTensors && tensors.bytes() > 0) {
            last.add(new Display.Finding(Bytes.format(tensors.bytes()), "tensors and their cache", reader.more));
        }
        if (shown < entries.size()) {
            long bytes = entries.stream().skip(shown).mapToLong(Entry::bytes).sum();
            last.add(new Display.Finding(
                    Bytes.format(bytes), Words.count(entries.size() - shown, "smaller holder"), reader.more));
        }
        List<String> headings = new ArrayList<>();
        process.ledger().ifPresent(ledger -> {
            headings.add("process: " + Bytes.format(ledger.total().bytes()) + " resident (RSS)");
            List<Sized> unheld = Stream.of(
                            new Sized(
                                    ledger.bytes(Ledger.EMPTY_HEAP),
                                    "empty Java heap",
                                    "no object is in it; " + reader.emptyHeap),
                            new Sized(
                                    ledger.bytes(Ledger.FREE_C_HEAP),
                                    "free C heap",
                                    "an estimate; " + reader.freeCHeap),
                            new Sized(
                                    ledger.bytes(Ledger.REMAINDER),
                                    Ledger.REMAINDER,
                                    ledger.rows().getLast().remark()))
                    .filter(line -> line.bytes()
                            >= Math.max(WORTH_A_LINE, ledger.total().bytes() / 50))
                    .toList();
            findings.addAll(unheld);
            long rest = ledger.total().bytes()
                    - Stream.of(Ledger.TENSORS, Ledger.CACHE, Ledger.PINNED)
                            .mapToLong(ledger::bytes)
                            .sum()
                    - entries.stream().mapToLong(Entry::resident).sum()
                    - unheld.stream().mapToLong(Sized::bytes).sum();
            last.add(new Display.Finding(Bytes.format(Math.max(0, rest)), reader.rest, reader.aboutRest));
        });
        if (tensors.bytes() > 0) {
            headings.add(Totals.line(tensors.capture()));
        }
        return WhyView.page(
                String.join("\n", headings),
                Stream.concat(Sized.largestFirst(findings.stream()).stream(), last.stream())
                        .toList(),
                Stream.concat(tensors.caveats().stream(), process.notes().stream())
                        .toList());
    }

    /** Some entries beside a report on some tensors. */
    public static Display part(String heading, List<Entry> entries, Report tensors, boolean all) {
        Stream<Sized> findings = Stream.concat(
                WhyView.findings(tensors, all).stream(), entries.stream().map(entry -> finding(entry, all)));
        return WhyView.page(
                heading,
                Stream.concat(Sized.largestFirst(findings).stream(), WhyView.others(tensors, all).stream())
                        .toList(),
                tensors.caveats());
    }

    /** The largest holders of all kinds, one line each. */
    public static List<Display.Finding> largest(List<Entry> entries, Report tensors) {
        Stream<Sized> own = entries.stream()
                .limit(WhyView.MAX_IN_SHORT)
                .map(entry -> new Sized(
                        entry.bytes(),
                        Words.some(entry.paths(), 2),
                        entry.fixes().isEmpty()
                                ? entry.remark()
                                : WhyView.line(entry.fixes().getFirst(), false)));
        return Stream.concat(
                        Sized.largestFirst(Stream.concat(WhyView.largestEntries(tensors), own)).stream(),
                        WhyView.othersInShort(tensors))
                .toList();
    }

    /** Such as {@code 200.0 MiB of arenas and 1.5 MiB of Java objects}. */
    public static <T> String byKind(List<T> parts, Function<T, MemoryKind> kind, ToLongFunction<T> bytes) {
        List<Map.Entry<MemoryKind, Long>> sums =
                parts.stream().collect(groupingBy(kind, summingLong(bytes))).entrySet().stream()
                        .sorted(comparingLong(sum -> -sum.getValue()))
                        .toList();
        return sums.stream()
                .filter(sum -> sum.getValue() >= sums.getFirst().getValue() / 1000)
                .map(sum -> Bytes.format(sum.getValue()) + " of " + sum.getKey().title)
                .collect(joining(" and "));
    }

    public static Json json(ProcessReport process) {
        return new Json()
                .with(
                        "rss",
                        process.ledger().map(ledger -> ledger.total().bytes()).orElse(null))
                .with("classes", process.ledger().map(LedgerView::classes).orElse(null))
                .with("entries", json(process.entries()))
                .with("notes", process.notes());
    }

    public static List<Json> json(List<Entry> entries) {
        return entries.stream().map(ProcessView::json).toList();
    }

    private static Json json(Entry entry) {
        List<Json> fixes = entry.fixes().stream()
                .map(fix -> WhyView.json(fix)
                        .with(
                                "returns",
                                fix.returns().isPresent() ? fix.returns().getAsLong() : null)
                        .with("note", fix.note()))
                .toList();
        return new Json()
                .with("class", entry.kind().key())
                .with("bytes", entry.bytes())
                .with("resident", entry.resident())
                .with("paths", entry.paths())
                .with("remark", entry.remark())
                .with(
                        "made",
                        entry.grewIn().stream()
                                .map(growth -> new Json()
                                        .with("place", Places.json(growth.place()))
                                        .with("bytes", growth.bytes()))
                                .toList())
                .with("fix", fixes.isEmpty() ? null : fixes.getFirst())
                .with("other_fix", fixes.size() < 2 ? null : fixes.get(1));
    }

    private static Sized finding(Entry entry, boolean all) {
        List<Display.Detail> details = new ArrayList<>(WhyView.alsoHeldBy(entry.paths(), all));
        List<ProcessReport.Growth> places = entry.grewIn().stream()
                .filter(growth ->
                        all || growth.bytes() >= entry.grewIn().getFirst().bytes() / 10)
                .toList();
        int shown = all ? places.size() : Math.min(MAX_PLACES, places.size());
        places.subList(0, shown)
                .forEach(growth ->
                        details.add(Places.detail("grew " + Bytes.format(growth.bytes()) + " in ", growth.place())));
        if (shown < places.size()) {
            details.add(new Display.Detail("and grew in", Words.count(places.size() - shown, "other place")));
        }
        details.addAll(WhyView.details(entry.fixes(), all));
        if (entry.kind() == MemoryKind.NATIVE && entry.roots().isEmpty()) {
            details.add(
                    new Display.Detail("to avoid it", "close results, arenas and buffers, as with try (var r = ...)"));
        }
        return new Sized(
                entry.bytes(),
                new Display.Finding(Bytes.format(entry.bytes()), entry.paths().getFirst(), entry.remark(), details));
    }
}
