package dev.tensorrepl.magics.holders;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.display.PlainText;
import dev.tensorrepl.session.RawFields;
import dev.tensorrepl.session.Wrappers;
import java.time.Instant;
import java.time.LocalDate;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a map's key without calling any code that a user could have written. */
final class Keys {
    private static final int LONGEST = 32;
    private static final int DEEPEST = 2;

    private Keys() {}

    static String describe(@Nullable Object key) {
        return describe(key, 0);
    }

    static String typeName(Object object) {
        String name = Wrappers.hide(object.getClass().getName());
        String simple = name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1);
        return simple.matches("\\d*") ? "anonymous" : simple;
    }

    private static String describe(@Nullable Object key, int depth) {
        return switch (key) {
            case null -> "null";
            case String text -> PlainText.quoted(PlainText.cut(text, LONGEST));
            case Character character -> "'" + PlainText.line(character.toString()) + "'";
            case Integer _, Long _, Short _, Byte _, Double _, Float _, Boolean _, UUID _, LocalDate _, Instant _ ->
                key.toString();
            case Enum<?> constant -> constant.name();
            case Class<?> type -> type.getSimpleName() + ".class";
            case Record record
            when depth < DEEPEST && !Graph.isJdk(record.getClass()) ->
                Stream.of(record.getClass().getRecordComponents())
                        .map(component -> describe(RawFields.read(record, component.getName()), depth + 1))
                        .collect(Collectors.collectingAndThen(
                                joining(", "), parts -> typeName(record) + "(" + PlainText.cut(parts, LONGEST) + ")"));
            default -> "<" + typeName(key) + ">";
        };
    }
}
