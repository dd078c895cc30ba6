package dev.tensorrepl.display;

import dev.tensorrepl.common.PlainText;
import java.util.Locale;
import java.util.stream.Stream;

/** Builds HTML or SVG. Every value is escaped, so no caller can forget to. */
final class Markup {
    private final StringBuilder text = new StringBuilder();

    @SuppressWarnings("AnnotateFormatMethod")
    void add(String markup, Object... values) {
        text.append(String.format(
                Locale.ROOT, markup, Stream.of(values).map(Markup::escape).toArray()));
    }

    void addMarkup(String markup) {
        text.append(markup);
    }

    @Override
    public String toString() {
        return text.toString();
    }

    private static String escape(Object value) {
        if (value instanceof Double number) {
            return String.valueOf(Math.round(number * 10) / 10.0);
        }
        return PlainText.lines(value.toString())
                .replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("\"", "&quot;")
                .replaceAll("[\uFFFE\uFFFF]", "?");
    }
}
