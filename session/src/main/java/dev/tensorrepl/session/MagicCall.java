package dev.tensorrepl.session;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A magic as it was typed.
 *
 * @param arguments the rest of the first line
 * @param body the lines after the first
 */
public record MagicCall(String name, String arguments, String body, Cell cell) {
    private static final Pattern PARTS = Pattern.compile("(?s)\\s*([%/]+[\\w?]*)([^\\n]*)\\n?(.*)");
    private static final Pattern WORD = Pattern.compile("\"([^\"]*)\"|'([^']*)'|(\\S+)");

    static MagicCall of(Cell cell) {
        Matcher parts = PARTS.matcher(cell.source());
        if (!parts.matches()) {
            throw new IllegalArgumentException("not a magic: " + cell.source());
        }
        return new MagicCall(parts.group(1), parts.group(2).strip(), parts.group(3), cell);
    }

    /** The arguments, split at spaces outside quotes, without a closing semicolon or comment. */
    public List<String> words() {
        List<String> words = new ArrayList<>();
        Matcher word = WORD.matcher(arguments);
        while (word.find() && !word.group().startsWith("//")) {
            String bare = word.group(3);
            if (bare == null) {
                words.add(requireNonNullElse(word.group(1), word.group(2)));
            } else if (!bare.equals(";")) {
                words.add(bare.replaceFirst(";$", ""));
            }
        }
        return words;
    }

    /** Returns the one argument, which the message for its absence calls {@code what}. */
    public String onlyWord(String what) {
        List<String> words = words();
        if (words.size() != 1) {
            throw new IllegalArgumentException(
                    words.isEmpty() ? "needs " + what : "takes only " + what + "; put it in quotes if it has spaces");
        }
        return words.getFirst();
    }

    public MagicCall withArguments(String others) {
        return new MagicCall(name, others, body, cell);
    }

    public void requireNoArguments() {
        if (!words().isEmpty()) {
            throw new IllegalArgumentException("takes no arguments");
        }
    }

    /** The arguments as code, without comments around it. */
    public Cell code() {
        List<Token> tokens = Token.code(arguments);
        return code(
                tokens.isEmpty()
                        ? ""
                        : arguments.substring(
                                tokens.getFirst().start(), tokens.getLast().end()));
    }

    /** Returns code from the first line, placed where this call is. */
    public Cell code(String source) {
        return cell.part(source, 0);
    }
}
