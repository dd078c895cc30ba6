package dev.tensorrepl.session;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Collection;
import java.util.Iterator;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes a value for a reader, at a cost that does not grow with the size of an array, collection or string. */
public final class Values {
    private static final int MAX_CHARACTERS = 20_000;

    /** No further element is started beyond this length. */
    private static final int ENOUGH_CHARACTERS = 1_000;

    private static final int DEEPEST = 8;

    private final StringBuilder text = new StringBuilder();

    private Values() {}

    /** Calls {@code toString} of what it does not know, so it may run the user's code. */
    public static String render(@Nullable Object value) {
        Values values = new Values();
        values.write(value, 0);
        return values.text.toString();
    }

    private void write(@Nullable Object value, int depth) {
        int room = depth == 0 ? MAX_CHARACTERS : 2 * ENOUGH_CHARACTERS;
        if (value == null || depth > DEEPEST) {
            text.append(value == null ? "null" : "...");
        } else if (value.getClass().isArray()) {
            writeArray(value, depth);
        } else if (value instanceof Record record && hasGeneratedToString(record)) {
            writeRecord(record, depth);
        } else if (isPrintedByTheJdk(value)) {
            writeJdkValue(value, depth, room);
        } else {
            writeCut(String.valueOf(value.toString()), room, Wrappers::hide);
        }
    }

    private void writeJdkValue(Object value, int depth, int room) {
        switch (value) {
            case String string -> writeCut(string, room, PlainText::quoted);
            case CharSequence characters -> writeCut(characters, room, UnaryOperator.identity());
            case Character character -> text.append("'" + PlainText.line(character.toString()) + "'");
            case Collection<?> items -> writeAll("[", items.iterator(), items.size(), "]", depth);
            case Map<?, ?> map -> writeAll("{", map.entrySet().iterator(), map.size(), "}", depth);
            case Map.Entry<?, ?> entry -> {
                write(entry.getKey(), depth + 1);
                text.append('=');
                write(entry.getValue(), depth + 1);
            }
            case Optional<?> optional
            when optional.isPresent() -> writeAll("Optional[", optional.stream().iterator(), 1, "]", depth);
            case AtomicReference<?> reference -> write(reference.get(), depth + 1);
            default -> writeCut(String.valueOf(value.toString()), room, Wrappers::hide);
        }
    }

    private void writeArray(Object array, int depth) {
        int length = java.lang.reflect.Array.getLength(array);
        String type = array.getClass().getSimpleName().replaceFirst("\\[", "[" + length);
        Iterator<?> items = IntStream.range(0, length)
                .mapToObj(i -> java.lang.reflect.Array.get(array, i))
                .iterator();
        writeAll(type + " { ", items, length, length == 0 ? "}" : " }", depth);
    }

    private void writeRecord(Record record, int depth) {
        text.append(record.getClass().getSimpleName()).append('[');
        String separator = "";
        for (RecordComponent component : record.getClass().getRecordComponents()) {
            text.append(separator).append(component.getName()).append('=');
            if (text.length() > MAX_CHARACTERS) {
                text.append("...");
                break;
            }
            write(RawFields.read(record, component.getName()), depth + 1);
            separator = ", ";
        }
        text.append(']');
    }

    private void writeAll(String open, Iterator<?> items, int count, String close, int depth) {
        text.append(open);
        for (int i = 0; items.hasNext(); i++) {
            text.append(i == 0 ? "" : ", ");
            if (text.length() > ENOUGH_CHARACTERS) {
                text.append(String.format(Locale.ROOT, "... %,d more", count - i));
                break;
            }
            write(items.next(), depth + 1);
        }
        text.append(close);
    }

    private void writeCut(CharSequence value, int room, UnaryOperator<String> finish) {
        text.append(finish.apply(
                value.subSequence(0, Math.min(room, value.length())).toString()));
        if (value.length() > room) {
            text.append(String.format(Locale.ROOT, "... %,d more characters", value.length() - room));
        }
    }

    /** The compiler makes the {@code toString} that it generates final. */
    private static boolean hasGeneratedToString(Record record) {
        return java.lang.reflect.Modifier.isFinal(toStringOf(record).getModifiers());
    }

    private static boolean isPrintedByTheJdk(Object value) {
        return toStringOf(value).getDeclaringClass().getClassLoader() == null;
    }

    private static Method toStringOf(Object value) {
        try {
            return value.getClass().getMethod("toString");
        } catch (NoSuchMethodException e) {
            throw new AssertionError(e);
        }
    }
}
