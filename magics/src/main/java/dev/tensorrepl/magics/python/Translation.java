package dev.tensorrepl.magics.python;

import java.util.List;
import java.util.function.Function;

/** A part of a statement as Java, with its type, or else name, group, list, slice, or a keyword and {@code =}. */
record Translation(String java, String type, List<Translation> items) {
    /** What {@link Rules} call it. */
    String kind() {
        String simple = type.replaceAll("<.*>|\\w+\\.", "");
        return switch (type.endsWith("=") ? "group" : simple) {
            case "group" -> type.replace("group", "") + items.getFirst().kind();
            case "int", "Integer" -> java.matches("\\d+") ? "digits" : java.matches("-[1-9]\\d*") ? "minus" : "int";
            case "Long" -> "long";
            case "float", "double", "Float", "Double" -> "real";
            // An index from the end names its list twice, which only a variable bears.
            case "List", "ArrayList" -> java.contains("(") ? "Object" : "List";
            default -> java.endsWith(".shape()") ? "shape" : simple.endsWith("]") ? "array" : simple;
        };
    }

    /** Returns the code as an argument: without parentheses or a keyword, and with a list spread. */
    String bare() {
        return type.matches("group|list|.*=") ? join(items, Translation::bare) : java;
    }

    /** Returns the whole code, without parentheses around it. */
    String value() {
        return type.equals("group") ? items.getFirst().value() : java;
    }

    static String join(List<Translation> terms, Function<Translation, String> text) {
        return String.join(", ", terms.stream().map(text).toList());
    }
}
