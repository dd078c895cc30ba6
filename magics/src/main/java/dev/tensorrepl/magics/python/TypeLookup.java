package dev.tensorrepl.magics.python;

import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Asks the compiler, once each, for the types of expressions. They may use locals, given by name with their types. */
record TypeLookup(
        Function<String, Optional<String>> types, Map<String, String> locals, Map<String, Optional<String>> seen) {
    Optional<Translation> find(String java) {
        String closed = java;
        for (var local : locals.entrySet()) {
            // An array's element stands in for the variable, since it has its type and can be assigned.
            String element = "((" + local.getValue().replace("$", "\\$") + "[]) null)[0]";
            closed = closed.replaceAll("(?<![.\\w])" + local.getKey() + "\\b(?!\\()", element);
        }
        return seen.computeIfAbsent(closed, types).map(type -> new Translation(java, type, List.of()));
    }

    /** What does not compile may yet be the name of a module, a function or a new variable. */
    Translation orName(String java) {
        return find(java).orElse(new Translation(java, "name", List.of()));
    }

    boolean compiles(String statements) {
        return find("(Runnable) () -> { " + statements + "; }").isPresent();
    }

    /** Returns the first of the forms that compiles. */
    Translation first(String... forms) {
        return Stream.of(forms).flatMap(java -> find(java).stream()).findFirst().orElseThrow();
    }

    /** Gives up the hint, as {@link #first} does, unless the Java would mean what the Python does. */
    static void require(boolean same) {
        if (!same) {
            throw new NoSuchElementException();
        }
    }
}
