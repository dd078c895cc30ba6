package dev.tensorrepl.magics.python;

import dev.tensorrepl.magics.python.Expression.Atom;
import dev.tensorrepl.magics.python.Expression.Attribute;
import dev.tensorrepl.magics.python.Expression.Binary;
import dev.tensorrepl.magics.python.Expression.Call;
import dev.tensorrepl.magics.python.Expression.Group;
import dev.tensorrepl.magics.python.Expression.Sequence;
import dev.tensorrepl.magics.python.Expression.Slice;
import dev.tensorrepl.magics.python.Expression.Subscript;
import dev.tensorrepl.magics.python.Expression.Unary;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Reads one expression, with Python's precedence. */
final class Parser {
    private static final String ATOM = "(?:\\d[\\d_]*\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?[fFL]?|\\.\\.\\."
            + "|\\p{javaJavaIdentifierStart}\\p{javaJavaIdentifierPart}*|\"[^\"]*\"|'[^']*'";
    private static final Pattern TOKEN = Pattern.compile(ATOM + "|\\*\\*|[=!<>]=|<<|>>|\\S");

    /** From the loosest to the tightest. */
    private static final List<String> LEVELS = List.of("[<>]=?|[=!]=", "\\|", "\\^", "&", "<<|>>", "[-+]", "[*/%@]");

    private final List<String> tokens;
    private int at;

    private Parser(String source) {
        tokens = TOKEN.matcher(source).results().map(MatchResult::group).toList();
    }

    /** @throws IllegalArgumentException if the source is anything else */
    static Expression parse(String source) {
        Parser parser = new Parser(source);
        Expression whole = parser.binary(0);
        parser.expect("");
        return whole;
    }

    private Expression binary(int level) {
        if (level == LEVELS.size()) {
            return unary();
        }
        Expression left = binary(level + 1);
        while (peek(0).matches(LEVELS.get(level))) {
            left = new Binary(left, tokens.get(at++), binary(level + 1));
        }
        return left;
    }

    private Expression unary() {
        if (peek(0).matches("[-~]")) {
            return new Unary(tokens.get(at++), unary());
        }
        Expression base = primary();
        while (peek(0).matches("[.(\\[]")) {
            base = switch (tokens.get(at++)) {
                case "." -> new Attribute(base, expect(ATOM));
                case "[" -> new Subscript(base, items("]", this::index));
                default -> call(base);
            };
        }
        return accept("**") ? new Binary(base, "**", unary()) : base;
    }

    private Expression primary() {
        if (accept("[")) {
            return new Sequence(items("]", () -> binary(0)));
        } else if (!accept("(")) {
            return new Atom(expect(ATOM));
        }
        List<Expression> items = items(")", () -> binary(0));
        return items.size() == 1 && !peek(-2).equals(",") ? new Group(items.getFirst()) : new Sequence(items);
    }

    private Expression call(Expression function) {
        List<Expression> arguments = new ArrayList<>();
        Map<String, Expression> keywords = new LinkedHashMap<>();
        items(")", () -> {
            String keyword = peek(1).equals("=") ? expect(ATOM) : "";
            accept("=");
            Expression value = binary(0);
            if (keyword.isEmpty()) {
                arguments.add(value);
            } else {
                keywords.put(keyword, value);
            }
            return value;
        });
        return new Call(function, arguments, keywords);
    }

    private Expression index() {
        List<Expression> bounds = new ArrayList<>();
        do {
            bounds.add(peek(0).matches("[:,\\]]") ? new Atom("") : binary(0));
        } while (accept(":"));
        return bounds.size() == 1 ? bounds.getFirst() : new Slice(bounds);
    }

    private List<Expression> items(String closing, Supplier<Expression> item) {
        List<Expression> items = new ArrayList<>();
        while (!accept(closing)) {
            items.add(item.get());
            if (!peek(0).equals(closing)) {
                expect(",");
            }
        }
        return items;
    }

    private String peek(int ahead) {
        return at + ahead < tokens.size() ? tokens.get(at + ahead) : "";
    }

    private boolean accept(String token) {
        boolean found = peek(0).equals(token);
        at += found ? 1 : 0;
        return found;
    }

    private String expect(String pattern) {
        if (!peek(0).matches(pattern)) {
            throw new IllegalArgumentException("not Python: " + peek(0));
        }
        at++;
        return peek(-1);
    }
}
