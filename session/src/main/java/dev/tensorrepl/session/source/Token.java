package dev.tensorrepl.session.source;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** A piece of Java source, starting at an offset. */
public record Token(Kind kind, int start, String text) {
    public enum Kind {
        NAME,
        KEYWORD,
        NUMBER,
        STRING,
        COMMENT,
        /** A block comment or text block that the source ends in. */
        UNCLOSED,
        SYMBOL
    }

    private static final Set<String> CONTEXTUAL_KEYWORDS = Set.of("var", "record", "yield", "sealed", "permits");

    private static final Set<String> TYPE_KEYWORDS = Set.of("class", "interface", "enum", "record");

    /** The tokens of any text, valid Java or not. Each symbol is one character. */
    public static List<Token> scan(String source) {
        List<Token> tokens = new ArrayList<>();
        int at = 0;
        while (at < source.length()) {
            if (Character.isWhitespace(source.charAt(at))) {
                at++;
            } else {
                tokens.add(next(source, at));
                at = tokens.getLast().end();
            }
        }
        return tokens;
    }

    /** Returns the tokens without comments. */
    public static List<Token> code(String source) {
        return scan(source).stream().filter(token -> token.kind != Kind.COMMENT).toList();
    }

    public int end() {
        return start + text.length();
    }

    public boolean is(String other) {
        return text.equals(other);
    }

    /** Whether the next token is the name of a new type. */
    public boolean declaresAType() {
        return TYPE_KEYWORDS.contains(text);
    }

    /** Returns 1 for an opening bracket, -1 for a closing one, and 0 for anything else. */
    public int nesting() {
        return switch (text) {
            case "(", "[", "{" -> 1;
            case ")", "]", "}" -> -1;
            default -> 0;
        };
    }

    private static Token next(String source, int at) {
        int first = source.codePointAt(at);
        if (source.startsWith("//", at)) {
            int end = source.indexOf('\n', at);
            return cut(Kind.COMMENT, source, at, end < 0 ? source.length() : end);
        }
        if (source.startsWith("/*", at)) {
            int end = source.indexOf("*/", at + 2);
            return end < 0 ? cut(Kind.UNCLOSED, source, at, source.length()) : cut(Kind.COMMENT, source, at, end + 2);
        }
        if (first == '"' || first == '\'') {
            return quoted(source, at, source.startsWith("\"\"\"", at) ? "\"\"\"" : Character.toString(first));
        }
        int end = at + Character.charCount(first);
        boolean number = isDigit(source, at) || (first == '.' && isDigit(source, end));
        if (!number && !Character.isJavaIdentifierStart(first)) {
            return cut(Kind.SYMBOL, source, at, end);
        }
        while (end < source.length()
                && (Character.isJavaIdentifierPart(source.codePointAt(end)) || (number && source.charAt(end) == '.'))) {
            end = source.offsetByCodePoints(end, 1);
        }
        String word = source.substring(at, end);
        boolean keyword = javax.lang.model.SourceVersion.isKeyword(word) || CONTEXTUAL_KEYWORDS.contains(word);
        return new Token(number ? Kind.NUMBER : keyword ? Kind.KEYWORD : Kind.NAME, at, word);
    }

    private static Token quoted(String source, int start, String quote) {
        boolean block = quote.length() > 1;
        int at = start + quote.length();
        while (at < source.length() && (block || source.charAt(at) != '\n')) {
            if (source.startsWith(quote, at)) {
                return cut(Kind.STRING, source, start, at + quote.length());
            }
            at += source.charAt(at) == '\\' ? 2 : 1;
        }
        return cut(block ? Kind.UNCLOSED : Kind.STRING, source, start, Math.min(at, source.length()));
    }

    private static boolean isDigit(String source, int at) {
        return at < source.length() && Character.isDigit(source.charAt(at));
    }

    private static Token cut(Kind kind, String source, int start, int end) {
        return new Token(kind, start, source.substring(start, end));
    }
}
