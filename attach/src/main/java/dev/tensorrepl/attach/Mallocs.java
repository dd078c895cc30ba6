package dev.tensorrepl.attach;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordingFile;

/** The blocks that Java code had {@code malloc} hand out during a watch, and that were not freed by its end. */
final class Mallocs {
    private static final int EVENTS_BETWEEN_REPORTS = 1 << 14;
    private static final Pattern JDK = Pattern.compile("(java|javax|jdk|sun|com\\.sun)\\..*");

    /** The last thing that happened to an address. A free has no size. */
    private record Event(long time, long size, List<StackTraceElement> stack) {}

    /** A line of the program, and the method that it called. */
    private record Line(String file, int line, String code, String call) implements Place {
        @Override
        public String label() {
            return line > 0 ? file + ":" + line : file;
        }
    }

    private final Map<Long, Event> unfreed = new HashMap<>();
    private Set<String> ownClasses = Set.of();

    /** Threads write their events in turns, so the file is not in the order of time. */
    static Mallocs read(Path file, Progress progress) throws IOException {
        Mallocs mallocs = new Mallocs();
        IdentityHashMap<RecordedStackTrace, List<StackTraceElement>> stacks = new IdentityHashMap<>();
        try (RecordingFile events = new RecordingFile(file)) {
            for (long count = 0; events.hasMoreEvents(); count++) {
                RecordedEvent event = events.readEvent();
                String type = event.getEventType().getName();
                if (type.equals("profiler.Malloc") || type.equals("profiler.Free")) {
                    RecordedStackTrace stack = type.equals("profiler.Free") ? null : event.getStackTrace();
                    Event happened = new Event(
                            event.getLong("startTime"),
                            stack == null ? 0 : event.getLong("size"),
                            stack == null ? List.of() : stacks.computeIfAbsent(stack, Mallocs::javaFrames));
                    mallocs.unfreed.merge(
                            event.getLong("address"), happened, BinaryOperator.maxBy(comparingLong(Event::time)));
                }
                if (count % EVENTS_BETWEEN_REPORTS == 0) {
                    progress.report("Reading the profile", count, -1);
                }
            }
        }
        mallocs.unfreed.values().removeIf(event -> event.stack.isEmpty());
        return mallocs;
    }

    /** Takes out the memory that lies in some blocks, and returns the lines that made it by those blocks' ids. */
    Map<Long, List<Peak.Part>> shareOut(List<NativeBlock> blocks, Set<String> programsClasses) {
        ownClasses = programsClasses;
        NavigableMap<Long, Event> byAddress = new TreeMap<>(unfreed);
        Map<Long, List<Peak.Part>> lines = new HashMap<>();
        for (NativeBlock block : blocks) {
            for (AddressRange range : block.ranges) {
                Map<Long, Event> inside =
                        byAddress.subMap(range.address(), range.address() + (range.address() == 0 ? 0 : range.size()));
                inside.forEach((address, event) -> {
                    lines.computeIfAbsent(block.id, _ -> new ArrayList<>()).add(partOf(event));
                    unfreed.remove(address);
                });
                inside.clear();
            }
        }
        return lines;
    }

    /** Returns the lines of what is left. The JVM keeps a little for many a line, as when it loads a class there. */
    List<Peak.Part> unowned() {
        return unfreed.values().stream()
                .map(this::partOf)
                .collect(groupingBy(part -> requireNonNull(part.madeAt())))
                .entrySet()
                .stream()
                .map(line -> new Peak.Part(
                        line.getKey(),
                        Capture.size(line.getValue()),
                        line.getValue().size()))
                .filter(line -> line.size() >= Rises.LEAST)
                .toList();
    }

    /** The line is the innermost of the program's own, or else of a library's. */
    private Peak.Part partOf(Event event) {
        List<StackTraceElement> stack = event.stack;
        int at = IntStream.concat(
                        IntStream.range(0, stack.size())
                                .filter(i -> ownClasses.contains(stack.get(i).getClassName())
                                        && stack.get(i).getLineNumber() > 0),
                        IntStream.range(0, stack.size())
                                .filter(i -> !JDK.matcher(stack.get(i).getClassName())
                                                .matches()
                                        && stack.get(i).getLineNumber() > 0))
                .findFirst()
                .orElse(0);
        StackTraceElement frame = stack.get(at);
        return new Peak.Part(
                new Line(
                        frame.getClassName().replaceAll(".*\\.|\\$.*", "") + ".java",
                        frame.getLineNumber(),
                        nameOf(frame),
                        at == 0 ? "" : nameOf(stack.get(at - 1))),
                event.size,
                1);
    }

    private static String nameOf(StackTraceElement frame) {
        String type = frame.getClassName().replaceFirst(".*\\.", "");
        return frame.getMethodName().equals("<init>") ? "new " + type : type + "." + frame.getMethodName();
    }

    private static List<StackTraceElement> javaFrames(RecordedStackTrace stack) {
        return stack.getFrames().stream()
                .filter(frame -> frame.getMethod().getDescriptor().startsWith("(")
                        && !frame.getMethod().getDescriptor().equals("()L;"))
                .map(frame -> new StackTraceElement(
                        frame.getMethod().getType().getName(),
                        frame.getMethod().getName(),
                        null,
                        frame.getLineNumber()))
                .toList();
    }
}
