package dev.tensorrepl.session.jshell;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.Declaration;
import dev.tensorrepl.session.source.Location;
import dev.tensorrepl.session.source.SnippetOrigin;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import jdk.jshell.Diag;

/** Writes the compiler's errors with the user's line and a caret. */
final class CompileErrors {
    private static final int MAX_ERRORS = 5;
    private static final int MAX_MESSAGE_LINES = 12;
    private static final int WIDEST = 96;

    private CompileErrors() {}

    static CellFailure describe(List<Diag> errors, SnippetOrigin origin) {
        if (errors.isEmpty()) {
            return new CellFailure(origin.start(), "error: this cannot be compiled");
        }
        List<String> reports = new ArrayList<>();
        Set<Integer> linesSeen = new HashSet<>();
        for (Diag error : errors) {
            Location location = origin.locate(error.getPosition());
            // Further errors on a line mostly follow from the first.
            if (linesSeen.add(location.line()) && reports.size() < MAX_ERRORS) {
                boolean typed = origin.cell().file() == null;
                boolean placed = typed ? origin.cell().hasLines() : !reports.isEmpty();
                reports.add((placed ? location + ": " : "") + describe(error, origin));
            }
        }
        return new CellFailure(
                "CompileError", origin.locate(errors.getFirst().getPosition()), String.join("\n", reports));
    }

    private static String describe(Diag error, SnippetOrigin origin) {
        List<String> message = Declaration.shorten(error.getMessage(Locale.ROOT))
                .lines()
                .filter(line -> !line.matches("\\s*location: class\\s*"))
                .limit(MAX_MESSAGE_LINES)
                .toList();
        StringBuilder report = new StringBuilder("error: " + message.getFirst());
        if (error.getPosition() != Diag.NOPOS) {
            report.append(excerpt(origin.cell().source(), origin.offset(error.getPosition())));
        }
        message.stream().skip(1).forEach(line -> report.append('\n').append(line));
        return report.toString();
    }

    private static String excerpt(String source, int offset) {
        int lineStart = source.lastIndexOf('\n', offset - 1) + 1;
        int lineEnd = source.indexOf('\n', offset);
        String before = source.substring(lineStart, offset).stripLeading().replace('\t', ' ');
        if (before.length() > WIDEST - 20) {
            before = "..." + before.substring(before.length() - WIDEST / 2);
        }
        String after = source.substring(offset, lineEnd < 0 ? source.length() : lineEnd);
        int column = PlainText.columns(PlainText.line(before));
        return "\n    " + before + PlainText.cut(after, WIDEST - before.length()) + "\n    " + " ".repeat(column) + "^";
    }
}
