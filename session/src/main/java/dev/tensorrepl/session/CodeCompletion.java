package dev.tensorrepl.session;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.session.jshell.Imports;
import dev.tensorrepl.session.jshell.Shell;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellSplitter;
import dev.tensorrepl.session.source.Declaration;
import dev.tensorrepl.session.source.Token;
import dev.tensorrepl.session.source.UserFiles;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.jshell.SourceCodeAnalysis;

/** Completes and documents what the user is typing. Positions count UTF-16 units. */
public final class CodeCompletion {

    /** The start of an import, of a method, or of something with a member's modifiers. */
    private static final Pattern NOT_IN_A_BLOCK = Pattern.compile(
            "(import|public|private|static)\\b|(?!(record|new|throw)\\b)[\\w<][\\w<>\\[\\],.? ]* \\w+\\(");

    /** A string literal that has not ended, and needs no escapes. */
    private static final Pattern OPEN_STRING = Pattern.compile("\"[^\"\\\\\\p{Cntrl}]*");

    private static final Pattern FLAG = Pattern.compile("--\\w[\\w-]*");

    /** A magic's name and the flags after it. */
    private static final Pattern BEFORE_JAVA = Pattern.compile("\\S+ +(" + FLAG + " +)*");

    /** Words that could replace the text from {@code start} to the cursor. */
    public record Completions(int start, List<String> words) {}

    /** A signature with its plain text, which is empty if there is none. */
    public record Documentation(String signature, String text) {}

    private final Session session;
    private final Imports imports;
    private final Shell shell;

    CodeCompletion(Session session, Shell shell, Imports imports) {
        this.imports = imports;
        this.session = session;
        this.shell = shell;
    }

    public Completions complete(String text, int cursor) {
        String typed = text.substring(0, cursor);
        int start = statementStart(typed);
        String statement = typed.substring(start);
        if (isMagic(statement)) {
            int word = Math.max(start, typed.lastIndexOf(' ') + 1);
            String prefix = typed.substring(word);
            Magic magic = session.magic(statement.split(" ", 2)[0]);
            Collection<String> words = word == start
                    ? session.magics().keySet()
                    : magic == null
                            ? List.of()
                            : prefix.startsWith("-") ? flags(magic) : magic.completions(prefix, session);
            return new Completions(
                    word, words.stream().filter(each -> each.startsWith(prefix)).toList());
        }
        List<Token> tokens = Token.scan(statement);
        if (!tokens.isEmpty() && OPEN_STRING.matcher(tokens.getLast().text()).matches()) {
            String path = tokens.getLast().text().substring(1);
            return new Completions(
                    cursor - path.length(),
                    UserFiles.completions(path).stream()
                            .filter(name -> OPEN_STRING.matcher('"' + name).matches())
                            .toList());
        }
        imports.provideFor(statement);
        String context = context(typed.substring(0, start), statement);
        int[] anchor = {context.length() + statement.length()};
        Stream<String> suggested =
                shell.wholeAnalysis().completionSuggestions(context + statement, anchor[0], anchor).stream()
                        .map(SourceCodeAnalysis.Suggestion::continuation);
        anchor[0] -= context.length();
        String prefix = statement.substring(anchor[0]);
        boolean isMember = statement.substring(0, anchor[0]).stripTrailing().endsWith(".");
        if (!isMember && !prefix.isEmpty()) {
            suggested = Stream.concat(suggested, assigned(typed).filter(name -> name.startsWith(prefix)));
        }
        boolean mayBeAClass = !isMember && prefix.matches("[A-Z]\\w*");
        List<String> words = Stream.concat(
                        suggested, mayBeAClass ? Imports.startingWith(prefix).stream() : Stream.empty())
                .sorted()
                .filter(word -> !word.contains("$JShell$") && !word.startsWith("do_it$"))
                .distinct()
                .toList();
        return new Completions(start + anchor[0], words);
    }

    /** The signatures of the call that the cursor is in, or what the name before it stands for. */
    public List<Documentation> document(String text, int cursor, boolean withText) {
        int end = cursor;
        while (end < text.length() && Character.isJavaIdentifierPart(text.charAt(end))) {
            end++;
        }
        String typed = text.substring(0, end);
        int start = statementStart(typed);
        String statement = typed.substring(start);
        if (isMagic(statement)) {
            return Optional.ofNullable(session.magic(statement.split(" ", 2)[0])).stream()
                    .map(Magic::usage)
                    .map(usage -> new Documentation(usage.synopsis(), usage.summary()))
                    .toList();
        }
        imports.provideFor(statement);
        String code = context(typed.substring(0, start), statement) + statement;
        // A method's bare name means nothing to JShell.
        List<SourceCodeAnalysis.Documentation> all = statement.matches("(?s).*\\w")
                ? shell.wholeAnalysis().documentation(code + "(", code.length() + 1, withText)
                : List.of();
        return (all.isEmpty() ? shell.wholeAnalysis().documentation(code, code.length(), withText) : all)
                .stream()
                        .map(found -> {
                            String signature =
                                    Declaration.shorten(found.signature()).replaceAll("@org\\.jspecify[\\w.]+ ", "");
                            String comment = found.javadoc() != null || !withText
                                    ? found.javadoc()
                                    : Javadoc.ofPackagedSource(signature);
                            return new Documentation(signature, comment == null ? "" : Javadoc.toText(comment));
                        })
                        .toList();
    }

    /** The type of an expression, without running it. Empty if it does not compile. */
    public Optional<String> typeOf(String expression) {
        imports.provideFor(expression);
        String asStatement = "(Runnable) () -> " + expression;
        return Optional.ofNullable(shell.wholeAnalysis().analyzeType(expression, expression.length()))
                .or(() -> Optional.ofNullable(shell.wholeAnalysis().analyzeType(asStatement, asStatement.length()))
                        .map(_ -> "void"));
    }

    public enum Completeness {
        COMPLETE,
        INCOMPLETE,
        INVALID
    }

    /** Whether text can be run as it is. Two blank lines hand over anything, so that a stray bracket traps nobody. */
    public Completeness completeness(String text) {
        CellSplitter splitter = session.splitter(null, 1);
        List<Cell> cells = new ArrayList<>();
        Stream.of(text.split("\n", -1)).forEach(line -> cells.addAll(splitter.add(line)));
        if (!splitter.isComplete()) {
            boolean inText = Token.scan(text).stream().anyMatch(token -> token.kind() == Token.Kind.UNCLOSED);
            return !inText && text.matches("(?s).*\n *\n *") ? Completeness.INVALID : Completeness.INCOMPLETE;
        }
        cells.addAll(splitter.finish());
        boolean invalid = cells.stream()
                .anyMatch(cell -> !cell.isMagic()
                        && shell.analysis().analyzeCompletion(cell.source()).completeness()
                                == SourceCodeAnalysis.Completeness.UNKNOWN);
        return invalid ? Completeness.INVALID : Completeness.COMPLETE;
    }

    /** How many brackets are open at the end of some text. */
    public static int depth(String text) {
        return Math.max(0, Token.scan(text).stream().mapToInt(Token::nesting).sum());
    }

    /** An open block with the variables and classes that the same input declares earlier, though it has not run yet. */
    private String context(String before, String statement) {
        if (before.isBlank() || !fitsInABlock(statement)) {
            return "";
        }
        imports.provideFor(before);
        return session.split(before, null, 1).stream()
                .filter(cell -> !cell.isMagic() && fitsInABlock(cell.source()))
                .map(cell -> cell.source() + ";\n")
                .collect(joining("", "{", ""));
    }

    /** The variables that some text gives a value, since JShell offers none that has not run yet. */
    private static Stream<String> assigned(String text) {
        List<Token> tokens = Token.code(text);
        return IntStream.range(1, tokens.size())
                .filter(at -> tokens.get(at).is("=") && tokens.get(at - 1).kind() == Token.Kind.NAME)
                .mapToObj(at -> tokens.get(at - 1).text());
    }

    private static boolean fitsInABlock(String source) {
        return !NOT_IN_A_BLOCK.matcher(source).lookingAt();
    }

    /** Where the last statement or magic starts; for a magic that takes Java, where that does. */
    private int statementStart(String typed) {
        int start = 0;
        while (true) {
            String rest = typed.substring(start);
            int blank = rest.length() - rest.stripLeading().length();
            int length = blank > 0 ? blank : isMagic(rest) ? finishedMagic(rest) : finishedStatement(rest);
            if (length == 0) {
                return start;
            }
            start += length;
        }
    }

    private int finishedMagic(String text) {
        if (text.contains("\n")) {
            return text.indexOf('\n') + 1;
        }
        Magic magic = session.magic(text.split(" ", 2)[0]);
        Matcher flags = BEFORE_JAVA.matcher(text);
        boolean inFlag = text.matches(".* --[\\w-]*");
        return magic != null && magic.takesJava() && !inFlag && flags.lookingAt() ? flags.end() : 0;
    }

    private static List<String> flags(Magic magic) {
        return FLAG.matcher(magic.usage().arguments())
                .results()
                .map(MatchResult::group)
                .distinct()
                .toList();
    }

    private int finishedStatement(String text) {
        SourceCodeAnalysis.CompletionInfo unit = shell.analysis().analyzeCompletion(text);
        boolean followed = unit.completeness() == SourceCodeAnalysis.Completeness.COMPLETE
                && !unit.remaining().isBlank();
        if (followed || !text.contains("\n")) {
            return followed ? text.length() - unit.remaining().length() : 0;
        }
        // A line break ends a statement too. The letter stands for what is about to be typed.
        List<Cell> cells = session.split(text + "a", null, 1);
        return cells.size() < 2
                ? 0
                : Math.max(0, (text + "a").lastIndexOf(cells.getLast().source()));
    }

    private static boolean isMagic(String text) {
        return Cell.startsMagic(text) || text.matches("%%?|/");
    }
}
