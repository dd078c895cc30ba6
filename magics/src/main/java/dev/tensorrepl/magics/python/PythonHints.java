package dev.tensorrepl.magics.python;

import java.util.HashMap;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The line that a compile error gains if its statement is Python. A hint is given only if it does the same. */
public final class PythonHints {
    private static final Pattern COMMENTED = Pattern.compile("((?:[^#'\"]|'[^']*'|\"[^\"]*\")*+)(?:#(.*))?");
    private static final Pattern RANGE = Pattern.compile("(?s)for (\\w+) in range\\((?:([^,()]+),)?([^,:]+)\\) ?:.*");
    private static final String START = "(?s)^\\s*(return |(?!not )[\\w<>.]+ \\w+ *= *(?!=))?(.*?)[\\s;]*$";
    private static final Pattern DECLARED = Pattern.compile(
            "\\b(int|long|float|double|boolean|var|\\p{Lu}\\w*(?:<.*>)?)(\\[])? (\\w+) *([=:][^;]*|[,)]|$)");

    /** Matches a piece of a Java block: a head such as {@code if (...)}, or else a statement. */
    private static final Pattern PIECE = Pattern.compile(
            "(for|while|if) *\\(([^()]|\\(([^()]|\\([^()]*\\))*\\))*+\\)|else\\b|(?!\\s)([^;{}\"]|\"[^\"]*\")++");

    private PythonHints() {}

    /** The hint, given a way to learn the type of a Java expression, which is nothing if that does not compile. */
    public static Optional<String> of(String source, Function<String, Optional<String>> types) {
        Matcher commented = COMMENTED.matcher(source.strip());
        // Each part of a statement costs a call of the compiler, so long cells get no hint.
        if (source.length() > 1_000 || !commented.matches()) {
            return Optional.empty();
        } else if (source.matches("(import|from) (torch|numpy|matplotlib)\\b.*")) {
            return Optional.of("Tensors and plots need no import: try randn(3, 4), or %help");
        }
        TypeLookup scope = new TypeLookup(types, new HashMap<>(), new HashMap<>());
        try {
            String python = commented.group(1).strip();
            String comment = commented.group(2) == null ? "" : "  //" + commented.group(2);
            String java = ((python.isEmpty() ? "" : cell(python, scope)) + comment).strip();
            boolean same = java.replaceAll("[\\s;]", "").equals(source.replaceAll("[\\s;]", ""));
            return same ? Optional.empty() : Optional.of("In Java: " + java);
        } catch (NoSuchElementException notTheSame) {
            return Optional.empty();
        }
    }

    private static String cell(String source, TypeLookup scope) {
        Matcher range = RANGE.matcher(source);
        if (range.matches()) {
            String from = range.group(2) == null ? "0" : statement(range.group(2), scope);
            String to = statement(range.group(3), scope);
            return "for (int %1$s = %2$s; %1$s < %3$s; %1$s++) { ... }".formatted(range.group(1), from, to);
        } else if (source.matches("del +\\w+(, *\\w+)*;?")) {
            return "%" + source.replaceAll(", *", " ").replace(";", "");
        } else if (!source.matches("(?s)(for|while|if) *\\(.*|.*\\{.*}.*")) {
            return statement(source.replaceFirst("^print +(.*?);?$", "print($1)"), scope);
        }
        String java = PIECE.matcher(source).replaceAll(at -> Matcher.quoteReplacement(piece(at.group(), scope)));
        // In a class, a new variable could hide a field.
        TypeLookup.require(!source.contains("class ") || java.split("var ").length == source.split("var ").length);
        scope.locals().clear();
        TypeLookup.require(scope.compiles(java) || scope.compiles("new Object() { " + java + " }"));
        return java;
    }

    /** What is Java already stays as it is. The compiler judges the whole block afterwards. */
    private static String piece(String source, TypeLookup scope) {
        String java = source;
        try {
            String end = source.replaceFirst("(?s).*\\S", "").replaceFirst("\\s", ";$0");
            boolean isJava = scope.find(source.replaceFirst(START, "$2")).isPresent();
            java = isJava ? source : statement(source, scope) + end;
        } catch (NoSuchElementException notPython) {
            // It may be a head, or a declaration.
        }
        for (Matcher found = DECLARED.matcher(java); found.find(); ) {
            // A new variable must not hide one that Python would assign.
            boolean added = java.startsWith("var ") && !source.startsWith("var ");
            TypeLookup.require(!added || scope.find(found.group(3)).isEmpty());
            String value = found.group(4).replaceFirst("^=", "").replaceFirst("^:(.*)", "($1.iterator().next()");
            String type = found.group(1).equals("var") ? scope.first(value).type() : found.group(1);
            scope.locals().put(found.group(3), found.group(2) == null ? type : type + "[]");
        }
        return java;
    }

    private static String statement(String python, TypeLookup scope) {
        String start = python.replaceFirst(START, "$1");
        String java = start + Parser.translate(python.replaceFirst(START, "$2"), scope);
        TypeLookup.require(!start.contains("=") || scope.compiles(java));
        return java;
    }
}
