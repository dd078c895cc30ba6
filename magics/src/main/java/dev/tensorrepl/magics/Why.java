package dev.tensorrepl.magics;

import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Cause;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.session.Cell;
import dev.tensorrepl.session.CellFailure;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.Variable;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Names who holds memory, and the fix. */
final class Why implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%why",
                "[EXPRESSION | POINTER] [--all] " + Options.USUAL,
                "Says who holds memory, where it was made, and how to free it",
                """
                Every reserved byte is in one entry. A fix's figure is what allocated memory falls by.
                With a variable, an expression, a path from a report or a pointer, it looks at those buffers only.""");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        String subject = options.rest().code().source().replaceFirst(";$", "");
        if (subject.isEmpty()) {
            Display report = options.onEachDevice(each -> {
                Holders holders = Holders.find(session, each.allocator(), Holders.Effort.EVERY_HOLDER);
                return report(each, Words.totals(holders.capture()), new Diagnosis(holders));
            });
            return options.json() ? report : Staging.after(report);
        }
        if (subject.matches("0[xX]\\p{XDigit}{1,15}[lL]?")) {
            return pointer(options, session, Long.parseLong(subject.replaceAll("^..|[lL]", ""), 16));
        }
        Set<Long> buffers = buffersOf(call.code(subject), session, options);
        List<Options> holding = devicesWith(options, block -> buffers.contains(block.address()));
        return options.json() || holding.size() == 1
                ? reached(holding.getFirst(), session, subject, buffers)
                : new Display.Group(holding.stream()
                        .map(each -> reached(each, session, subject, buffers))
                        .toList());
    }

    /** Those that have such a block, or else the one that was asked about. No two devices share an address. */
    private static List<Options> devicesWith(Options options, Predicate<BlockInfo> wanted) {
        List<Options> found = options.forEachDevice().stream()
                .filter(each -> each.allocator().capture().blocks().anyMatch(wanted))
                .toList();
        return found.isEmpty() ? List.of(options) : found;
    }

    private static Display reached(Options options, Session session, String subject, Set<Long> buffers) {
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.EVERY_HOLDER);
        Predicate<BlockInfo> chosen = block -> !block.isFree() && buffers.contains(block.address());
        List<BlockInfo> blocks = holders.capture().blocks().filter(chosen).toList();
        String heading = !blocks.isEmpty()
                ? " reaches " + Bytes.format(Words.size(blocks)) + " in " + Words.count(blocks.size(), "buffer")
                        + Words.where(options.device())
                : buffers.isEmpty() ? " holds no tensor memory" : " made its tensors just now, and nothing holds them";
        return report(options, subject + heading, new Diagnosis(holders, chosen));
    }

    private static Display pointer(Options given, Session session, long pointer) {
        Predicate<BlockInfo> around = block -> pointer >= block.address() && pointer < block.address() + block.size();
        Options options = devicesWith(given, around).getFirst();
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.EVERY_HOLDER);
        BlockInfo block = holders.capture()
                .blocks()
                .filter(around)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        Bytes.pointer(pointer) + " is not in memory that " + options.device() + " has reserved"));
        String heading = Bytes.pointer(pointer) + " is in " + (block.isFree() ? "a free" : "an allocated")
                + " block of " + Bytes.format(block.size()) + Words.where(options.device());
        return report(options, heading, new Diagnosis(holders, block::equals));
    }

    private static Set<Long> buffersOf(Cell expression, Session session, Options options) {
        for (Variable variable : session.variables()) {
            if (variable.name().equals(expression.source())) {
                return onAnyDevice(options, allocator -> Holders.buffersOf(variable.value(), session, allocator));
            }
        }
        LongSupplier evaluation;
        try {
            evaluation = session.prepare(Probe.class.getName() + ".keep(", expression, ");");
        } catch (CellFailure notJava) {
            Set<Long> atPath = onAnyDevice(
                    options,
                    allocator -> Holders.find(session, allocator, Holders.Effort.ONE_HOLDER)
                            .buffersAt(expression.source()));
            if (atPath.isEmpty()) {
                throw notJava;
            }
            return atPath;
        }
        var _ = evaluation.getAsLong();
        Object value = Probe.take();
        return onAnyDevice(options, allocator -> Holders.buffersOf(value, session, allocator));
    }

    private static Set<Long> onAnyDevice(Options options, Function<Allocator, Set<Long>> buffers) {
        return options.forEachDevice().stream()
                .flatMap(each -> buffers.apply(each.allocator()).stream())
                .collect(toSet());
    }

    private static Display report(Options options, String heading, Diagnosis diagnosis) {
        WhyReport report = new WhyReport(diagnosis);
        if (options.json()) {
            return report.json(
                            Words.totals(options.report(), diagnosis.holders().capture()))
                    .display();
        }
        boolean empty = Stream.of(Cause.values()).allMatch(cause -> diagnosis.bytes(cause) == 0);
        return empty ? Display.text(heading) : Display.group(Display.text(heading + "\n"), report.full(options.all()));
    }
}
