package dev.tensorrepl.session.source;

import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What the tokens of some code tell of the names in it. */
public final class Names {
    private static final Set<String> TYPE_ENDS = Set.of("var", "int", "long", "float", "double", "boolean", "]");
    private static final Set<String> AFTER_VARIABLE = Set.of(",", ")", "=", ";", ":");

    private Names() {}

    /** A member's name comes with its dot, so that it is not taken for a variable or a method of the session. */
    public static Set<String> all(String source) {
        Set<String> names = new HashSet<>();
        String dot = "";
        for (Token token : Token.code(source)) {
            if (token.kind() == Token.Kind.NAME) {
                names.add(dot + token.text());
            }
            dot = token.is(".") ? "." : "";
        }
        return names;
    }

    /** Leaves out those that it declares anywhere as a parameter, a local variable or a field. */
    public static Set<String> outer(String source) {
        Set<String> names = all(source);
        List<Token> tokens = Token.code(source);
        for (int at = 1; at + 1 < tokens.size(); at++) {
            Token before = tokens.get(at - 1);
            if ((before.kind() == Token.Kind.NAME || TYPE_ENDS.contains(before.text()))
                    && AFTER_VARIABLE.contains(tokens.get(at + 1).text())) {
                names.remove(tokens.get(at).text());
            }
        }
        return names;
    }

    /** The expression that a declaration, which may be of several variables, gives one of them. */
    public static Optional<String> initializer(String declaration, String name) {
        List<Token> tokens = Token.code(declaration + "\n;");
        int start = -1;
        for (int at = 0, depth = 0;
                at < tokens.size();
                depth += tokens.get(at++).nesting()) {
            Token token = tokens.get(at);
            if (depth == 0 && start < 0 && token.is(name) && tokens.get(at + 1).is("=")) {
                start = tokens.get(at + 1).end();
            } else if (depth == 0
                    && start >= 0
                    && (token.is(";")
                            || (token.is(",")
                                    && at + 2 < tokens.size()
                                    && tokens.get(at + 2).is("=")))) {
                return Optional.of(
                        declaration.substring(start, tokens.get(at - 1).end()).strip());
            }
        }
        return Optional.empty();
    }
}
