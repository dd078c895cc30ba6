package dev.tensorrepl.display;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** A line of text in which parts stand out, where a terminal has styles. */
public record TextLine(List<Span> spans) {
    public enum Style {
        PLAIN,
        BOLD,
        FAINT,
        BLUE,
        YELLOW,
        GREEN,
        MAGENTA,
        CYAN,
        RED
    }

    public record Span(String text, Style style) {}

    static TextLine of(String text, Style style) {
        return new TextLine(List.of(new Span(text, style)));
    }

    public String text() {
        return spans.stream().map(Span::text).collect(joining());
    }
}
