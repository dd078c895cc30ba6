package dev.tensorrepl.magics.python;

import dev.tensorrepl.magics.python.Expression.Subscript;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The line that a compile error gains if its statement is Python. A suggestion is made only if it compiles. */
public final class PythonHints {
    /** Each part of a statement costs a call of the compiler. */
    private static final int MAX_LENGTH = 300;

    private static final Pattern COMMENTED = Pattern.compile("((?:[^#'\"]|'[^']*'|\"[^\"]*\")*?)[\\s;]*(?:#(.*))?");
    private static final Pattern IMPORT = Pattern.compile("(import|from) (torch|numpy|matplotlib)\\b.*");
    private static final Pattern RANGE = Pattern.compile("for (\\w+) in range\\((?:([^,()]+),)?([^,]+)\\) ?:.*");
    private static final Pattern ASSIGNMENT =
            Pattern.compile("([\\w<>.]+ (?=\\w))?([\\p{L}\\w$.]+(?:\\[.*?])?) *([-+*/]?)=(?!=)(.*)");

    private final Function<String, Optional<String>> types;
    private final Translator translator;

    private PythonHints(Function<String, Optional<String>> compiler) {
        Map<String, Optional<String>> known = new HashMap<>();
        types = java -> known.computeIfAbsent(java, compiler);
        translator = new Translator(types);
    }

    /** The hint, given a way to learn the type of a Java expression, which is nothing if that does not compile. */
    public static Optional<String> of(String source, Function<String, Optional<String>> types) {
        String line = source.strip().replaceAll("\\s*\n\\s*", " ");
        Matcher commented = COMMENTED.matcher(line);
        if (line.length() > MAX_LENGTH || !commented.matches()) {
            return Optional.empty();
        } else if (IMPORT.matcher(line).matches()) {
            return Optional.of("Tensors and plots need no import: try randn(3, 4), or %help");
        }
        try {
            String code = commented.group(1).isEmpty() ? "" : new PythonHints(types).statement(commented.group(1));
            String java = (code + (commented.group(2) == null ? "" : "  //" + commented.group(2))).strip();
            boolean same = java.replaceAll("[\\s;]", "").equals(line.replaceAll("[\\s;]", ""));
            return same ? Optional.empty() : Optional.of("In Java: " + java);
        } catch (IllegalArgumentException notPython) {
            return Optional.empty();
        }
    }

    private String statement(String python) {
        Matcher range = RANGE.matcher(python);
        Matcher assignment = ASSIGNMENT.matcher(python);
        if (range.matches()) {
            String from = range.group(2) == null ? "0" : expression(range.group(2));
            return "for (int %1$s = %2$s; %1$s < %3$s; %1$s++) { ... }"
                    .formatted(range.group(1), from, expression(range.group(3)));
        } else if (!assignment.matches()) {
            return expression(python);
        }
        String operator = assignment.group(3);
        String value = expression(assignment.group(4));
        Expression place = Parser.parse(assignment.group(2));
        String target = translator.java(place);
        if (assignment.group(1) != null) {
            return assignment.group(1) + target + " = " + value;
        } else if (!operator.isEmpty() && translator.isTensor(target)) {
            return compiled(target + "." + Translator.method(operator) + "_(" + value + ")");
        } else if (place instanceof Subscript(Expression tensor, List<Expression> indices)
                && translator.isTensor(translator.java(tensor))) {
            return compiled(translator.java(tensor) + ".set(" + translator.indices(indices, true) + ", " + value + ")");
        }
        String assigned = target + " " + operator + "= " + value;
        // Python lets a name change its type, which takes a new declaration here.
        return types.apply(assigned).isEmpty() && operator.isEmpty() && target.matches("[\\p{L}\\w$]+")
                ? "var " + assigned
                : compiled(assigned);
    }

    private String expression(String python) {
        return compiled(translator.java(Parser.parse(python)));
    }

    private String compiled(String java) {
        if (types.apply(java).isEmpty()) {
            throw new IllegalArgumentException("does not compile: " + java);
        }
        return java;
    }
}
