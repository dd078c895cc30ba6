package dev.tensorrepl.holders;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;

/** Writes a map's key from its fields, since its {@code toString} may be the user's code. */
public final class Keys {
    private static final int MAX_LENGTH = 32;
    private static final int MAX_DEPTH = 2;

    private Keys() {}

    static String describe(int key, ObjectGraph graph) {
        return describe(key, graph.jdk(), graph.model(), 0);
    }

    /** Returns a class's name without its package and the classes around it. */
    public static String typeName(HeapClass type, HeapModel model) {
        String element = type.name.replace("[]", "");
        String name = model.nameOf(element);
        int lambda = name.indexOf("$$Lambda");
        String simple =
                lambda >= 0 ? "lambda" : name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1);
        return (simple.chars().allMatch(Character::isDigit) ? "anonymous" : simple)
                + type.name.substring(element.length());
    }

    private static String describe(int key, JdkLayout jdk, HeapModel model, int depth) {
        if (key == Heap.NULL) {
            return "null";
        }
        HeapClass type = jdk.heap.classOf(key);
        HeapClass named = jdk.heap.asClass(key);
        String text = type.isA(String.class) ? jdk.text(key, MAX_LENGTH + 1) : jdk.literal(key);
        if (text != null) {
            return type.isA(String.class)
                    ? PlainText.quoted(PlainText.cut(text, MAX_LENGTH))
                    : type.isA(Character.class) ? quoted(text) : text;
        } else if (named != null) {
            return typeName(named, model) + ".class";
        } else if (type.isA(Record.class) && !type.isJdk && depth < MAX_DEPTH) {
            String parts = type.instanceFields()
                    .map(field -> field.isPrimitive
                            ? primitive(field, jdk.heap.primitive(key, field))
                            : describe(jdk.heap.reference(key, field), jdk, model, depth + 1))
                    .collect(joining(", "));
            return typeName(type, model) + "(" + PlainText.cut(parts, MAX_LENGTH) + ")";
        }
        return "<" + typeName(type, model) + ">";
    }

    private static String primitive(HeapField field, long bits) {
        return switch (field.type.getName()) {
            case "boolean" -> String.valueOf(bits != 0);
            case "char" -> quoted(String.valueOf((char) bits));
            case "float" -> String.valueOf(Float.intBitsToFloat((int) bits));
            case "double" -> String.valueOf(Double.longBitsToDouble(bits));
            default -> String.valueOf(bits);
        };
    }

    private static String quoted(String character) {
        return "'" + PlainText.line(character) + "'";
    }
}
