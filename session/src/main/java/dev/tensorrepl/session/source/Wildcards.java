package dev.tensorrepl.session.source;

import static java.util.stream.Collectors.joining;

import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Patterns in which {@code *} stands for any text and {@code ?} for any character. */
public final class Wildcards {
    private Wildcards() {}

    public static Predicate<String> matcher(String pattern) {
        String regex = pattern.replaceAll("\\*+", "*")
                .codePoints()
                .mapToObj(c -> c == '*' ? ".*" : c == '?' ? "." : Pattern.quote(Character.toString(c)))
                .collect(joining());
        return Pattern.compile(regex, Pattern.DOTALL).asMatchPredicate();
    }
}
