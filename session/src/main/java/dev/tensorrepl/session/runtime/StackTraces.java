package dev.tensorrepl.session.runtime;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.Location;
import dev.tensorrepl.session.source.Wrappers;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes what a cell threw, with cells for frames and without our own frames. */
public final class StackTraces {
    private static final int MAX_FRAMES = 16;
    private static final int MIN_FRAMES = 6;
    private static final int SCREEN_LINES = 24;
    private static final int MAX_CAUSES = 5;
    private static final int MAX_MESSAGE_CHARACTERS = 4_000;

    private static final Pattern JDK_PLUMBING = Pattern.compile(
            "jdk\\.internal\\.|java\\.lang\\.invoke\\.|java\\.util\\.(stream\\.|concurrent\\.(ForkJoin|CountedCompleter)|.*Spliterator)");

    private final SourceMap sourceMap;

    public StackTraces(SourceMap sourceMap) {
        this.sourceMap = sourceMap;
    }

    public CellFailure describe(Throwable thrown) {
        StringBuilder report = new StringBuilder();
        Throwable current = thrown;
        for (int causes = 0; current != null && causes <= MAX_CAUSES; causes++) {
            String headline = headline(current);
            // A long explanation, as when memory runs out, leaves less of the screen to the stack.
            long room = current instanceof OutOfMemoryError
                    ? 0
                    : SCREEN_LINES - headline.lines().count();
            report.append(causes == 0 ? "" : "\nCaused by ").append(headline);
            shorten(frames(current), Math.clamp(room, MIN_FRAMES, MAX_FRAMES))
                    .forEach(frame -> report.append("\n    ").append(frame));
            current = current.getCause();
        }
        Location outermost = Stream.of(thrown.getStackTrace())
                .filter(frame -> Wrappers.isTopLevel(frame.getMethodName()))
                .flatMap(frame -> Stream.ofNullable(locate(frame)))
                .findFirst()
                .orElse(null);
        return new CellFailure(thrown.getClass().getSimpleName(), outermost, report.toString());
    }

    private String headline(Throwable thrown) {
        if (thrown instanceof StaleCodeGuard.MissingValueException) {
            return "error: " + thrown.getMessage();
        }
        if (thrown instanceof Safepoint.Exit) {
            return thrown.getMessage() + " ended the cell. The kernel keeps running.";
        }
        String type = thrown.getClass().getSimpleName();
        String message = thrown.getMessage();
        String headline = (type.isEmpty() ? thrown.getClass().getName() : type)
                + (message == null ? "" : ": " + PlainText.cut(message, MAX_MESSAGE_CHARACTERS));
        if (thrown instanceof OutOfMemoryError && "Java heap space".equals(message)) {
            headline += "\nThe Java heap is full. %del what holds it, or start with a larger one, such as -J-Xmx8g.";
        }
        return Wrappers.hide(headline);
    }

    private List<String> frames(Throwable thrown) {
        List<String> frames = new ArrayList<>();
        int belowLastCell = 0;
        boolean inOurCode = false;
        for (StackTraceElement frame : thrown.getStackTrace()) {
            Location location = locate(frame);
            if (location != null) {
                frames.add(describe(frame, location));
                belowLastCell = frames.size();
                inOurCode = false;
            } else if (frame.getClassName().startsWith("dev.tensorrepl.")) {
                // What our code called is plumbing too.
                frames.subList(belowLastCell, frames.size()).clear();
                inOurCode = true;
            } else if (!inOurCode
                    && !Wrappers.isStub(frame)
                    && !JDK_PLUMBING.matcher(frame.getClassName()).lookingAt()) {
                frames.add("at " + Wrappers.hide(frame.toString().replaceFirst("^[^(]*/", "")));
            }
            if (Wrappers.isTopLevel(frame.getMethodName())) {
                break;
            }
        }
        return belowLastCell == 0 ? frames : frames.subList(0, belowLastCell);
    }

    private static List<String> shorten(List<String> frames, int most) {
        List<String> lines = new ArrayList<>();
        int start = 0;
        while (start < frames.size()) {
            int end = start + 1;
            while (end < frames.size() && frames.get(end).equals(frames.get(start))) {
                end++;
            }
            lines.add(frames.get(start));
            if (end - start > 1) {
                lines.add("... the same " + (end - start - 1) + " more times");
            }
            start = end;
        }
        if (lines.size() > most) {
            List<String> middle = lines.subList(most - 1 - most / 4, lines.size() - most / 4);
            int omitted = middle.size();
            middle.clear();
            middle.add("... " + omitted + " more");
        }
        return lines;
    }

    private static String describe(StackTraceElement frame, Location location) {
        String owner = Wrappers.isWrapper(frame.getClassName()) ? "" : Wrappers.hide(frame.getClassName()) + ".";
        String method = frame.getMethodName();
        String name = method.startsWith("lambda$") ? "a lambda" : owner + method;
        String where = Wrappers.isTopLevel(method) ? location.toString() : name + " (" + location + ")";
        return "at " + where + "    " + PlainText.cut(location.text(), Math.max(30, 89 - where.length()));
    }

    private @Nullable Location locate(StackTraceElement frame) {
        return sourceMap.locate(frame);
    }
}
