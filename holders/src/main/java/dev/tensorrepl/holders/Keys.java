package dev.tensorrepl.holders;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.RawFields;
import java.time.Instant;
import java.time.LocalDate;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a map's key without calling any code that a user could have written. */
public final class Keys {
    private static final int MAX_LENGTH = 32;
    private static final int MAX_DEPTH = 2;

    private Keys() {}

    static String describe(@Nullable Object key, HeapModel model) {
        return describe(key, model, 0);
    }

    static String typeName(Object object, HeapModel model) {
        return typeName(object.getClass(), model);
    }

    /** Without its package and the classes around it. */
    public static String typeName(Class<?> type, HeapModel model) {
        if (type.isArray()) {
            return typeName(type.componentType(), model) + "[]";
        }
        String name = model.nameOf(type).replaceFirst("\\$\\$Lambda.*", "\\$lambda");
        String simple = name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1);
        return simple.matches("\\d*") ? "anonymous" : simple;
    }

    private static String describe(@Nullable Object key, HeapModel model, int depth) {
        return switch (key) {
            case null -> "null";
            case String text -> PlainText.quoted(PlainText.cut(text, MAX_LENGTH));
            case Character character -> "'" + PlainText.line(character.toString()) + "'";
            case Integer _, Long _, Short _, Byte _, Double _, Float _, Boolean _, UUID _, LocalDate _, Instant _ ->
                key.toString();
            case Enum<?> constant -> constant.name();
            case Class<?> type -> type.getSimpleName() + ".class";
            case Record record
            when depth < MAX_DEPTH && !Origin.isJdk(record.getClass()) ->
                Stream.of(record.getClass().getRecordComponents())
                        .map(component -> describe(RawFields.read(record, component.getName()), model, depth + 1))
                        .collect(Collectors.collectingAndThen(
                                joining(", "),
                                parts -> typeName(record, model) + "(" + PlainText.cut(parts, MAX_LENGTH) + ")"));
            default -> "<" + typeName(key, model) + ">";
        };
    }
}
