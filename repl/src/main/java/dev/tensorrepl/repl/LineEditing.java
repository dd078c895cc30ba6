package dev.tensorrepl.repl;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.session.CodeCompletion;
import dev.tensorrepl.session.Session;
import java.util.ArrayList;
import java.util.List;
import org.jline.keymap.KeyMap;
import org.jline.reader.Candidate;
import org.jline.reader.Completer;
import org.jline.reader.CompletingParsedLine;
import org.jline.reader.EOFError;
import org.jline.reader.LineReader;
import org.jline.reader.ParsedLine;
import org.jline.reader.Parser;
import org.jline.utils.AttributedString;

/** Tells JLine when input is complete, and what Tab and Shift-Tab offer. */
final class LineEditing implements Parser, Completer {
    private static final int MAX_SIGNATURES = 12;
    private static final int MAX_DOCUMENTATION_LINES = 24;

    private final Session session;

    LineEditing(Session session) {
        this.session = session;
    }

    /** The word is what completion replaces. It ends at the cursor, so that the rest of the line survives. */
    private record Word(String line, int cursor, String word, List<String> candidates) implements CompletingParsedLine {
        @Override
        public int wordCursor() {
            return word.length();
        }

        @Override
        public int wordIndex() {
            return 0;
        }

        @Override
        public List<String> words() {
            return List.of(word);
        }

        @Override
        public CharSequence escape(CharSequence candidate, boolean complete) {
            return candidate;
        }

        @Override
        public int rawWordCursor() {
            return rawWordLength();
        }

        @Override
        public int rawWordLength() {
            return word.codePointCount(0, word.length());
        }
    }

    @Override
    public ParsedLine parse(String line, int cursor, ParseContext context) {
        if (context == ParseContext.ACCEPT_LINE
                && session.completion().completeness(line) == CodeCompletion.Completeness.INCOMPLETE) {
            throw new EOFError(
                    -1, -1, "incomplete", "", CodeCompletion.depth(line.substring(0, offset(line, cursor))), null);
        }
        if (context != ParseContext.COMPLETE) {
            return new Word(line, cursor, "", List.of());
        }
        int end = offset(line, cursor);
        CodeCompletion.Completions found = session.completion().complete(line, end);
        return new Word(line, cursor, line.substring(found.start(), end), found.words());
    }

    @Override
    public boolean isEscapeChar(char c) {
        return false;
    }

    @Override
    public void complete(LineReader reader, ParsedLine line, List<Candidate> candidates) {
        for (String word : ((Word) line).candidates()) {
            candidates.add(new Candidate(word, PlainText.line(word), null, null, null, null, false));
        }
    }

    void bindKeys(LineReader reader) {
        bind(reader, "\t", "complete-or-signatures", () -> {
            String before = reader.getBuffer().upToCursor();
            if (before.substring(before.lastIndexOf('\n') + 1).isBlank()) {
                reader.getBuffer().write("    ");
            } else if (!before.matches("(?s).*[(,] *") || !showDocumentation(reader, false)) {
                // Not callWidget, which would swallow a Ctrl-C that comes while the list is shown.
                requireNonNull(reader.getWidgets().get(LineReader.COMPLETE_WORD))
                        .apply();
            }
        });
        bind(reader, "\033[Z", "documentation", () -> showDocumentation(reader, true));
        bind(reader, KeyMap.alt("\r"), "new-line", () -> reader.getBuffer().write('\n'));
        bind(reader, "}", "closing-brace", () -> {
            if (reader.getBuffer().upToCursor().matches("(?s).*\n {4,}")) {
                reader.getBuffer().backspace(4);
            }
            reader.getBuffer().write('}');
        });
    }

    private boolean showDocumentation(LineReader reader, boolean withText) {
        String before = reader.getBuffer().upToCursor();
        List<CodeCompletion.Documentation> found = session.completion().document(before, before.length(), withText);
        List<AttributedString> lines = new ArrayList<>();
        int room = Math.clamp(reader.getTerminal().getWidth() - 5L, 40, TextRenderer.USUAL_WIDTH);
        for (CodeCompletion.Documentation each : found.subList(0, Math.min(MAX_SIGNATURES, found.size()))) {
            lines.add(new AttributedString(PlainText.line(each.signature())));
            PlainText.lines(each.text())
                    .replaceAll("(.{1," + room + "})( |\\n|$)", "$1\n")
                    .lines()
                    .limit(Math.max(1, MAX_DOCUMENTATION_LINES / found.size()))
                    .forEach(line -> lines.add(new AttributedString("    " + line)));
        }
        if (found.size() > MAX_SIGNATURES) {
            lines.add(new AttributedString("... " + (found.size() - MAX_SIGNATURES) + " more"));
        }
        if (!lines.isEmpty()) {
            reader.printAbove(AttributedString.join(AttributedString.NEWLINE, lines));
        }
        return !lines.isEmpty();
    }

    private static void bind(LineReader reader, String key, String name, Runnable action) {
        reader.getWidgets().put(name, () -> {
            action.run();
            return true;
        });
        requireNonNull(reader.getKeyMaps().get(LineReader.MAIN)).bind(new org.jline.reader.Reference(name), key);
    }

    /** JLine counts code points. */
    private static int offset(String line, int cursor) {
        return line.offsetByCodePoints(0, Math.min(cursor, line.codePointCount(0, line.length())));
    }
}
