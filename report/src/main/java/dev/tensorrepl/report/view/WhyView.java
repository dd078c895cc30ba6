package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.report.Cause;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who holds memory, in full or in short. */
public final class WhyView {
    /** How many entries are shown in full, and so need fixes, unless all are asked for. */
    public static final int MAX_ENTRIES = 7;

    public static final int MAX_IN_SHORT = 3;

    private static final int MAX_PATHS = 8;
    private static final int MAX_FIX_LENGTH = 400;

    private WhyView() {}

    /** Every byte of a report, the largest entry first. */
    public static Display full(String heading, Report report, boolean all) {
        if (report.bytes() == 0) {
            return Display.text(heading);
        }
        return page(
                heading,
                Stream.concat(Sized.largestFirst(findings(report, all).stream()).stream(), others(report, all).stream())
                        .toList(),
                report.caveats());
    }

    static Display page(String heading, List<Display.Finding> findings, List<String> caveats) {
        return Display.group(
                Display.text(heading + "\n"),
                new Display.Findings(findings),
                new Display.Group(caveats.stream().map(Display::text).toList()));
    }

    /** For the entries that are shown in full, and for the bytes that are in none. */
    static List<Sized> findings(Report report, boolean all) {
        return Stream.concat(
                        report.entries().stream()
                                .limit(shown(report, all))
                                .map(entry -> new Sized(entry.requested(), finding(entry, all))),
                        Stream.of(Cause.REUSABLE, Cause.TRAPPED, Cause.ROUNDING)
                                .filter(cause -> report.bytes(cause) > 0)
                                .map(cause -> new Sized(report.bytes(cause), cause.key(), explain(cause))))
                .toList();
    }

    /** A line for the other entries, if there are any. */
    static List<Display.Finding> others(Report report, boolean all) {
        return others(report.entries(), shown(report, all), Report.Entry::requested, "%why --all lists them")
                .toList();
    }

    private static int shown(Report report, boolean all) {
        return all || report.entries().size() <= MAX_ENTRIES ? report.entries().size() : MAX_ENTRIES - 1;
    }

    /** The totals after some words, and who holds most. */
    public static Display inShort(String opening, Report report) {
        return Display.group(
                Display.text(opening + Totals.line(report.capture())), new Display.Findings(largest(report)));
    }

    /** The largest holders, one line each. With no line for rounding, each has its whole blocks. */
    public static List<Display.Finding> largest(Report report) {
        return Stream.concat(largestEntries(report).map(Sized::finding), othersInShort(report))
                .toList();
    }

    static Stream<Sized> largestEntries(Report report) {
        return report.entries().stream()
                .limit(MAX_IN_SHORT)
                .map(entry -> new Sized(entry.allocated(), Words.some(entry.paths(), 2), remarkOrFix(entry)));
    }

    static Stream<Display.Finding> othersInShort(Report report) {
        return others(report.entries(), MAX_IN_SHORT, Report.Entry::allocated, "see %why");
    }

    public static Json json(Report report) {
        Json classes = new Json();
        Stream.of(Cause.values()).forEach(cause -> classes.with(cause.key(), report.bytes(cause)));
        return Totals.json(report.capture())
                .with("classes", classes)
                .with("entries", report.entries().stream().map(WhyView::json).toList())
                .with("caveats", report.caveats());
    }

    public static List<Json> holdersJson(Report report) {
        return report.entries().stream().map(WhyView::holderJson).toList();
    }

    private static Json holderJson(Report.Entry entry) {
        return new Json()
                .with("class", entry.cause().key())
                .with("bytes", entry.requested())
                .with("allocated", entry.allocated())
                .with("buffers", entry.blocks().size())
                .with("paths", entry.paths());
    }

    static Json json(Fix fix) {
        return new Json()
                .with("commands", fix.commands())
                .with("advice", fix.advice())
                .with("frees", fix.frees())
                .with("loses", fix.loss().key());
    }

    private static Json json(Report.Entry entry) {
        List<Json> fixes = entry.fixes().stream().map(WhyView::json).toList();
        return holderJson(entry)
                .with("remark", entry.remark())
                .with("made", made(entry).stream().map(Places.Share::json).toList())
                .with("last_used", Places.json(lastUsed(entry)))
                .with("locked", locked(entry).stream().map(Places.Share::json).toList())
                .with("fix", fixes.isEmpty() ? null : fixes.getFirst())
                .with("other_fix", fixes.size() < 2 ? null : fixes.get(1));
    }

    private static String remarkOrFix(Report.Entry entry) {
        return entry.fixes().stream()
                .map(fix -> line(fix, false))
                .findFirst()
                .orElseGet(() -> entry.remark()
                        + (entry.explained()
                                ? ""
                                : ", made in " + made(entry).getFirst().label()));
    }

    private static Display.Finding finding(Report.Entry entry, boolean all) {
        List<String> paths = entry.paths();
        List<Display.Detail> details = new ArrayList<>(alsoHeldBy(paths, all));
        List<Places.Share<BlockInfo>> made = made(entry);
        details.addAll(Places.details("made in ", made, all));
        Place used = lastUsed(entry);
        if (used != null) {
            details.add(
                    made.size() == 1 && used.equals(made.getFirst().place())
                            ? new Display.Detail("last used in " + used.label(), "the same line")
                            : Places.detail("last used in ", used));
        }
        details.addAll(Places.details("locked in ", locked(entry), all));
        details.addAll(details(entry.fixes(), all));
        if (entry.cause() == Cause.AUTOGRAD_GRAPH
                && entry.fixes().stream().anyMatch(fix -> fix.advice().isEmpty())) {
            details.add(
                    new Display.Detail("to avoid it", "keep only item() or detach(), or compute in noGrad(() -> ...)"));
        }
        return new Display.Finding(Bytes.format(entry.requested()), paths.getFirst(), entry.remark(), details);
    }

    static List<Display.Detail> alsoHeldBy(List<String> paths, boolean all) {
        List<String> others = paths.subList(1, paths.size());
        return others.isEmpty()
                ? List.of()
                : List.of(new Display.Detail("also held by", Words.some(others, all ? others.size() : MAX_PATHS)));
    }

    static List<Display.Detail> details(List<Fix> fixes, boolean all) {
        return IntStream.range(0, fixes.size())
                .mapToObj(i ->
                        new Display.Detail(i == 0 ? "fix" : "or", line(fixes.get(i), all), Display.Detail.Fit.WHOLE))
                .toList();
    }

    /** Half a fix would run, and free nothing. */
    static String line(Fix fix, boolean all) {
        String line = fix.line();
        return all || line.length() <= MAX_FIX_LENGTH ? line : "%why --all  // prints a long fix that " + fix.effect();
    }

    private static Stream<Display.Finding> others(
            List<Report.Entry> entries, int shown, ToLongFunction<Report.Entry> size, String advice) {
        long bytes = entries.stream().skip(shown).mapToLong(size).sum();
        return shown >= entries.size()
                ? Stream.empty()
                : Stream.of(new Display.Finding(
                        Bytes.format(bytes), Words.count(entries.size() - shown, "smaller holder"), advice));
    }

    private static List<Places.Share<BlockInfo>> made(Report.Entry entry) {
        return Places.of(entry.blocks(), BlockInfo::madeAt);
    }

    private static @Nullable Place lastUsed(Report.Entry entry) {
        return Collections.max(entry.blocks(), comparingLong(BlockInfo::useOrder))
                .usedAt();
    }

    private static List<Places.Share<BlockInfo>> locked(Report.Entry entry) {
        return entry.cause() == Cause.USER_LOCKED ? Places.of(entry.blocks(), BlockInfo::lockedAt) : List.of();
    }

    private static String explain(Cause cause) {
        return switch (cause) {
            case REUSABLE -> "no tensor holds it; %gc returns it to the system";
            case TRAPPED -> "reusable, but in partly used segments, which %gc cannot return";
            default -> "blocks are a little larger than what was asked for";
        };
    }
}
