package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.Recorder;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.diagnosis.Difference;
import dev.tensorrepl.report.view.DifferenceView;
import dev.tensorrepl.report.view.PeakView;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reports after every cell. */
final class MemWatch implements Magic, CellObserver {
    private static final Duration BUDGET = Duration.ofMillis(300);

    private final Recorders recorders;
    private final ProcessWatch process;
    private final Map<Integer, Start> running = new HashMap<>();
    private @Nullable Options options;

    private record Start(Analysis analysis, Recorder.Span span) {}

    MemWatch(Recorders recorders, ProcessWatch process) {
        this.process = process;
        this.recorders = recorders;
    }

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_watch",
                "on|off " + Options.USUAL,
                "Shows one line of change and peak after each cell",
                "It names other memory than tensors where that changes. So each cell takes two looks like that of %why.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return List.of("on", "off");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options given = Options.of(call);
        if (!given.rest().words().isEmpty()) {
            options = switch (given.rest().onlyWord("on or off")) {
                case "on" -> given;
                case "off" -> null;
                default ->
                    throw new IllegalArgumentException(
                            "takes on or off, not '" + given.rest().arguments() + "'");
            };
        }
        return given.json()
                ? given.report().with("watching", options != null).display()
                : Display.text("Watching is " + (options == null ? "off." : "on."));
    }

    @Override
    public void started(int number, Cell cell) {
        if (options != null) {
            running.put(
                    number,
                    new Start(
                            process.before(options.device()),
                            recorders.of(options.device()).start(BUDGET)));
        }
    }

    @Override
    public Display ended(int number, Cell cell) {
        Start start = running.remove(number);
        if (start == null) {
            return Display.group();
        }
        Peak peak = start.span.stop();
        if (options == null) {
            return Display.group();
        }
        long allocated = options.allocator().current(Stat.ALLOCATED_BYTES);
        long reserved = options.allocator().current(Stat.RESERVED_BYTES);
        long change = allocated - start.span.allocatedAtStart;
        DifferenceView others = new DifferenceView(
                Difference.between(start.analysis, process.before(options.device()), options.leastChange()));
        if (options.json()) {
            return options.report()
                    .with("cell", number)
                    .with("change", change)
                    .with("allocated", allocated)
                    .withAll(PeakView.figures(peak))
                    .with("reserved", reserved)
                    .with("process", others.processJson())
                    .display();
        }
        return Display.text("[cell " + number + "] " + options.device() + ": " + Bytes.formatChange(change) + ", now "
                + Bytes.format(allocated) + " allocated, peak " + PeakView.amount(peak)
                + (peak.isExact() ? "" : " (some tensors were found dead late)") + ", " + Bytes.format(reserved)
                + " reserved" + (others.othersInShort().isEmpty() ? "" : "; " + others.othersInShort()));
    }
}
