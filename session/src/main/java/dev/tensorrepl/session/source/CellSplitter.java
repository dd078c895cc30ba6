package dev.tensorrepl.session.source;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import jdk.jshell.SourceCodeAnalysis;
import org.jspecify.annotations.Nullable;

/** Cuts lines into cells as they arrive. A cell is held back for as long as the next line could continue it. */
public final class CellSplitter {
    private static final Pattern CONTINUES_EXPRESSION = Pattern.compile(
            "\\s*(\\.(?!\\d)|[?:*&|^>=,]|!=|<(?![A-Z]\\w*(>|,| extends))|%[\\d(]|instanceof\\b|[-+/%](\\s|$))|\\s+[-+](?![-+])");
    private static final Pattern CONTINUES_STATEMENT = Pattern.compile("\\s*(else|catch|finally)\\b");

    /** Selecting the line of a fix in a report takes its label along. */
    private static final Pattern PASTED_LABEL = Pattern.compile("^\\s*(fix|or) {3,}(?=.*// .*frees \\d)");

    private static final Set<String> OPEN_ENDED = Set.of("if", "try", "for", "while");

    private final Function<String, SourceCodeAnalysis.CompletionInfo> analysis;
    private final @Nullable String file;
    private final StringBuilder pending = new StringBuilder();
    private int pendingLine;
    private int nextLine;
    private boolean inCellMagic;
    private boolean bodyEndsAtBlankLine = true;

    public CellSplitter(
            Function<String, SourceCodeAnalysis.CompletionInfo> analysis, @Nullable String file, int firstLine) {
        this.analysis = analysis;
        this.file = file;
        this.nextLine = firstLine;
    }

    /** Takes one line without its line break, and returns the cells that are now certain. */
    public List<Cell> add(String whole) {
        String line =
                PASTED_LABEL.matcher(whole.substring(finishComment(whole))).replaceFirst("");
        List<Cell> cells = new ArrayList<>();
        if (inCellMagic ? bodyEndsAtBlankLine && line.isBlank() : startsAnew(line)) {
            cells.addAll(finish());
        }
        if (pending.isEmpty()) {
            pendingLine = nextLine;
            inCellMagic = Cell.startsMagic(line) && line.stripLeading().startsWith("%%");
        }
        nextLine++;
        boolean lineMagic = pending.isEmpty() && !inCellMagic && Cell.startsMagic(line);
        if (lineMagic) {
            cells.add(new Cell(line.strip(), file, pendingLine));
            return cells;
        }
        pending.append(line).append('\n');
        if (!inCellMagic && line.contains(";") && isClosedForGood()) {
            cells.addAll(finish());
        }
        return cells;
    }

    /** Lets a {@code %%} magic take all the lines that are left, as in a notebook. */
    public CellSplitter withBodiesToTheEnd() {
        bodyEndsAtBlankLine = false;
        return this;
    }

    /** Takes all lines of a text, and finishes. */
    public List<Cell> all(String text) {
        List<Cell> cells = new ArrayList<>();
        text.lines().forEach(line -> cells.addAll(add(line)));
        cells.addAll(finish());
        return cells;
    }

    /** Whether a whole cell is waiting to see if the next line continues it. */
    public boolean isHoldingBack() {
        return !Token.code(pending.toString()).isEmpty() && isComplete();
    }

    /** Whether the lines so far end where a cell can. */
    public boolean isComplete() {
        if (inCellMagic) {
            return false;
        }
        String rest = pending.toString();
        List<Token> tokens = Token.code(rest);
        if (tokens.isEmpty()) {
            return true;
        }
        if (tokens.getLast().kind() == Token.Kind.UNCLOSED || isInsideBraces(tokens) || endsInAnnotation(tokens)) {
            return false;
        }
        while (!rest.isBlank()) {
            SourceCodeAnalysis.CompletionInfo unit = analysis.apply(rest);
            if (isUnfinished(unit)) {
                return false;
            }
            rest = unit.remaining();
        }
        return true;
    }

    /** Returns all that was held back, complete or not. */
    public List<Cell> finish() {
        String rest = pending.toString();
        pending.setLength(0);
        if (inCellMagic) {
            inCellMagic = false;
            return List.of(new Cell(rest.strip(), file, pendingLine));
        }
        List<Cell> cells = new ArrayList<>();
        int line = pendingLine;
        while (!Token.code(rest).isEmpty()) {
            SourceCodeAnalysis.CompletionInfo unit = analysis.apply(rest);
            int end = rest.length() - (isUnfinished(unit) ? 0 : unit.remaining().length());
            List<Token> tokens = Token.code(rest.substring(0, end));
            if (!tokens.isEmpty() && !(tokens.size() == 1 && tokens.getFirst().is(";"))) {
                int start = tokens.getFirst().start();
                String source = rest.substring(start, tokens.getLast().end());
                String after = rest.substring(tokens.getLast().end()).split("\n", 2)[0];
                cells.add(new Cell(source, file, line + newlines(rest, start))
                        .withComment(after.matches("\\s*//.*") && !source.matches("(?s).*[;}]") ? after : ""));
            }
            line += newlines(rest, end);
            rest = rest.substring(end);
        }
        return cells;
    }

    static int newlines(String text, int end) {
        return (int) text.chars().limit(end).filter(c -> c == '\n').count();
    }

    /** Takes the end of a comment from an earlier line, since a cell may start after it. Returns its length. */
    private int finishComment(String line) {
        int end = line.indexOf("*/") + 2;
        List<Token> before = inCellMagic || end < 2 ? List.of() : Token.code(pending.toString());
        if (before.isEmpty()
                || before.getLast().kind() != Token.Kind.UNCLOSED
                || !before.getLast().text().startsWith("/")) {
            return 0;
        }
        pending.append(line, 0, end);
        return end;
    }

    private boolean startsAnew(String line) {
        List<Token> added = Token.code(line);
        if (pending.isEmpty() || added.isEmpty() || added.getFirst().kind() == Token.Kind.UNCLOSED) {
            return false;
        }
        List<Token> before = Token.code(pending.toString());
        if (!before.isEmpty()) {
            boolean closed = before.getLast().is(";");
            boolean opensBody = !closed
                    && !before.getLast().is("}")
                    && added.getFirst().is("{")
                    && before.stream().anyMatch(token -> token.is("new"));
            if (opensBody
                    || CONTINUES_STATEMENT.matcher(line).lookingAt()
                    || (!closed && CONTINUES_EXPRESSION.matcher(line).lookingAt())) {
                return false;
            }
        }
        return isComplete();
    }

    private boolean isClosedForGood() {
        List<Token> tokens = Token.code(pending.toString());
        return !tokens.isEmpty()
                && tokens.getLast().is(";")
                && tokens.stream().noneMatch(token -> OPEN_ENDED.contains(token.text()))
                && isComplete();
    }

    /** Spares the compiler a look at every line of a long class. */
    private static boolean isInsideBraces(List<Token> tokens) {
        return tokens.stream().filter(token -> token.is("{")).count()
                > tokens.stream().filter(token -> token.is("}")).count();
    }

    /** JShell takes an annotation on a line of its own for a whole snippet. */
    private static boolean endsInAnnotation(List<Token> tokens) {
        int at = tokens.size() - 1;
        if (tokens.get(at).is(")")) {
            for (int depth = tokens.get(at--).nesting(); depth < 0 && at >= 0; at--) {
                depth += tokens.get(at).nesting();
            }
        }
        while (at >= 2 && tokens.get(at - 1).is(".")) {
            at -= 2;
        }
        if (at < 1 || !tokens.get(at - 1).is("@")) {
            return false;
        }
        // After an operand it is Python's matrix product, which deserves its error at once.
        boolean afterOperand = at >= 2
                && (tokens.get(at - 2).kind() == Token.Kind.NAME
                        || tokens.get(at - 2).text().matches("[)\\]]"));
        return !afterOperand || endsInAnnotation(tokens.subList(0, at - 1));
    }

    private static boolean isUnfinished(SourceCodeAnalysis.CompletionInfo unit) {
        return unit.completeness() == SourceCodeAnalysis.Completeness.DEFINITELY_INCOMPLETE
                || unit.completeness() == SourceCodeAnalysis.Completeness.CONSIDERED_INCOMPLETE;
    }
}
