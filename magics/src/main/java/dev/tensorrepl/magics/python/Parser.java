package dev.tensorrepl.magics.python;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Reads an expression or an assignment with Python's precedence, and has each part translated as it ends. */
final class Parser {
    private static final String ATOM = "(?:\\d[\\d_]*\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?[fFL]?|\\.\\.\\."
            + "|[\\p{L}_$][\\p{L}\\w$]*|\"[^\"\\\\]*\"|'[^'\"\\\\]*'";
    private static final Pattern TOKEN = Pattern.compile(ATOM + "|\\*\\*|//|[-+*/=!<>]=|<<|>>|\\S");
    private static final String ASSIGNS = "[-+*/]?=";

    /** Python's operators, from the loosest to the tightest. */
    private static final List<String> LEVELS =
            List.of("or", "and", "[<>]=?|[=!]=", "\\|", "\\^", "&", "<<|>>", "[-+]", "[*/%@]|//");

    private final List<String> tokens;
    private final Translator translator;
    private int at;

    private Parser(String source, TypeLookup scope) {
        tokens = TOKEN.matcher(source).results().map(token -> token.group()).toList();
        translator = new Translator(scope, tokens.contains("np") || tokens.contains("axis"));
    }

    static String translate(String source, TypeLookup scope) {
        Parser in = new Parser(source, scope);
        Translation left = in.binary(0);
        Translation all =
                in.peek(0).matches(ASSIGNS) ? in.translator.assign(left, in.expect(ASSIGNS), in.binary(0)) : left;
        TypeLookup.require(in.at == in.tokens.size());
        return (all.type().equals("declaration") ? all : scope.first(all.value())).java();
    }

    private Translation binary(int level) {
        boolean comparing = level == 2;
        if (level == LEVELS.size()) {
            return peek(0).matches("[-~]") ? translator.operator(tokens.get(at++), List.of(binary(level))) : power();
        } else if (comparing && accept("not")) {
            return translator.operator("not", List.of(binary(level)));
        }
        Translation left = binary(level + 1);
        // A chain such as a < b < c is left unread, so it gets no hint.
        for (boolean first = true; (first || !comparing) && peek(0).matches(LEVELS.get(level)); first = false) {
            left = translator.operator(tokens.get(at++), List.of(left, binary(level + 1)));
        }
        return left;
    }

    private Translation power() {
        Translation base = peek(0).matches("[(\\[]") ? brackets(tokens.get(at++).equals("[")) : atom();
        while (peek(0).matches("[.(\\[]")) {
            String name = accept(".") ? expect("[\\p{L}\\w]+") : "";
            if (accept("(")) {
                base = translator.call(base, name, items(")", this::argument));
            } else if (name.isEmpty() && accept("[")) {
                List<Translation> indices = items("]", this::index);
                base = peek(0).matches(ASSIGNS)
                        ? translator.set(base, indices, expect(ASSIGNS), binary(0))
                        : translator.get(base, indices);
            } else {
                base = translator.attribute(base, name);
            }
        }
        return accept("**") ? translator.operator("**", List.of(base, binary(LEVELS.size()))) : base;
    }

    private Translation atom() {
        String text = expect(ATOM).replaceAll("^'|'$", "\"");
        boolean large = text.matches("[\\d_]+") && translator.scope().find(text).isEmpty();
        return translator.scope().orName(large ? text + "L" : text.matches("True|False") ? Rules.name(text) : text);
    }

    /** Java has no keyword arguments, so one that no rule takes leaves code that does not compile. */
    private Translation argument() {
        String keyword = peek(1).equals("=") ? expect(ATOM) + expect("=") : "";
        Translation value = binary(0);
        return keyword.isEmpty()
                ? value
                : new Translation(keyword.replace('=', ':') + value.java(), keyword, List.of(value));
    }

    private Translation brackets(boolean square) {
        List<Translation> items = items(square ? "]" : ")", () -> binary(0));
        if (square || items.size() != 1 || peek(-2).equals(",")) {
            String content = items.isEmpty() ? "" : "List.of(" + Translation.join(items, Translation::value) + ")";
            return new Translation("new ArrayList<>(" + content + ")", items.isEmpty() ? "ArrayList" : "list", items);
        }
        Translation one = items.getFirst();
        return one.kind().matches("Tensor|list|digits|minus")
                ? one
                : new Translation("(" + one.java() + ")", "group", items);
    }

    private Translation index() {
        List<Translation> bounds = new ArrayList<>();
        do {
            bounds.add(peek(0).matches("[:,\\]]") ? new Translation("", "name", List.of()) : binary(0));
        } while (accept(":"));
        return bounds.size() == 1 ? bounds.getFirst() : new Translation(":", "slice", bounds);
    }

    private List<Translation> items(String closing, Supplier<Translation> item) {
        List<Translation> items = new ArrayList<>();
        while (!accept(closing)) {
            items.add(item.get());
            TypeLookup.require(peek(0).equals(closing) || accept(","));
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
        TypeLookup.require(peek(0).matches(pattern));
        return tokens.get(at++);
    }
}
