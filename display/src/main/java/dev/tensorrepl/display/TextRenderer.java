package dev.tensorrepl.display;

import static dev.tensorrepl.common.PlainText.columns;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.TextLine.Span;
import dev.tensorrepl.display.TextLine.Style;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws displays as lines of text. */
public final class TextRenderer {
    public static final int USUAL_WIDTH = 100;
    private static final int WIDEST_SUBJECT = 36;
    private static final String GAP = "  ";

    /** Keeps a number with its unit. */
    private static final Pattern AT_SPACES = Pattern.compile("(?<=\\D )(?! )");

    /** No line that ends at one of these is a whole statement with another meaning. */
    private static final Pattern IN_CODE = Pattern.compile("(?<=[;,{] |-> | = |\\)\\.)");

    private final int width;

    /** Text can wrap in a narrow window, and a drawing cannot. */
    private final int drawingWidth;

    private final List<TextLine> lines = new ArrayList<>();

    private TextRenderer(int width) {
        this.width = Math.clamp(width, 60, 160);
        this.drawingWidth = Math.clamp(width, 20, 160);
    }

    public static List<TextLine> lines(Display display, int width) {
        TextRenderer renderer = new TextRenderer(width);
        renderer.render(display);
        return renderer.lines;
    }

    /** Draws a display with no styles, at the usual width. */
    public static String text(Display display) {
        return lines(display, USUAL_WIDTH).stream().map(TextLine::text).collect(joining("\n"));
    }

    /** A bar in at most so many columns. */
    public static String progress(Display.Progress progress, int width) {
        return TextCharts.progress(progress, width);
    }

    private void render(Display display) {
        switch (display) {
            case Display.Text text ->
                Stream.of(PlainText.lines(text.text()).split("\n", -1)).forEach(this::add);
            case Display.Paragraph paragraph ->
                PlainText.lines(paragraph.text())
                        .lines()
                        .forEach(line -> wrap("", 0, line, AT_SPACES).forEach(this::add));
            case Display.Group group -> group.parts().forEach(this::render);
            case Display.Rich rich -> render(Display.text(rich.text()));
            case Display.Bundle bundle -> render(Display.text(bundle.text()));
            case Display.Progress progress -> add(progress(progress, drawingWidth));
            case Display.Plot plot -> lines.addAll(TextPlots.plot(plot, drawingWidth));
            case Display.Histogram histogram -> lines.addAll(TextPlots.histogram(histogram, drawingWidth));
            case Display.Title title -> lines.add(TextLine.of(PlainText.line(title.text()), Style.BOLD));
            case Display.Picture picture -> lines.addAll(TextPicture.draw(picture, drawingWidth));
            case Display.Table table -> table(table);
            case Display.Entries entries -> entries(entries.entries());
            case Display.Chart chart -> TextCharts.chart(chart, drawingWidth).forEach(this::add);
            case Display.Bars bars -> TextCharts.bars(bars, drawingWidth).forEach(this::add);
        }
    }

    static int widest(Stream<String> texts) {
        return texts.map(PlainText::line).mapToInt(PlainText::columns).max().orElse(0);
    }

    public static String pad(String text, int width, boolean alignRight) {
        String safe = PlainText.line(text);
        String fill = " ".repeat(Math.max(0, width - columns(safe)));
        return alignRight ? fill + safe : safe + fill;
    }

    private void table(Display.Table table) {
        List<String> titles =
                table.columns().stream().map(Display.Column::title).toList();
        int[] widths = IntStream.range(0, titles.size())
                .map(i -> widest(
                        Stream.concat(Stream.of(titles), table.rows().stream()).map(row -> row.get(i))))
                .toArray();
        String heading = row(table, titles, widths);
        Runnable rule = table.ruled() ? () -> add("-".repeat(columns(heading))) : () -> {};
        rule.run();
        if (!String.join("", titles).isEmpty()) {
            lines.add(TextLine.of(heading, Style.BOLD));
            rule.run();
        }
        table.rows().forEach(cells -> add(row(table, cells, widths)));
        if (!table.rows().isEmpty()) {
            rule.run();
        }
    }

    private String row(Display.Table table, List<String> cells, int[] widths) {
        List<String> padded = IntStream.range(0, cells.size())
                .mapToObj(
                        i -> pad(cells.get(i), widths[i], table.columns().get(i).alignsRight()))
                .toList();
        if (table.ruled()) {
            return "| " + String.join(" | ", padded) + " |";
        }
        return String.join(GAP, padded).stripTrailing();
    }

    private void entries(List<Display.Entry> entries) {
        int amountWidth = widest(entries.stream().map(Display.Entry::amount));
        Stream<String> labels = entries.stream()
                .flatMap(entry -> Stream.concat(
                        Stream.of(entry.subject()), entry.details().stream().map(Display.Detail::label)))
                .filter(label -> columns(label) <= WIDEST_SUBJECT);
        int subjectWidth = widest(labels);
        for (Display.Entry entry : entries) {
            line(
                    pad(entry.amount(), amountWidth, true),
                    pad(entry.subject(), subjectWidth, false),
                    Style.BOLD,
                    entry.remark());
            for (Display.Detail detail : entry.details()) {
                if (detail.fit() == Display.Detail.Fit.CODE) {
                    code(" ".repeat(amountWidth) + GAP, PlainText.line(detail.text()));
                    continue;
                }
                int room = Math.max(20, width - amountWidth - subjectWidth - 2 * GAP.length());
                String text = PlainText.line(detail.text());
                line(
                        " ".repeat(amountWidth),
                        pad(detail.label(), subjectWidth, false),
                        Style.FAINT,
                        detail.fit() == Display.Detail.Fit.CUT ? PlainText.cut(text, room) : text);
            }
        }
    }

    /** The comment gets lines of its own where it does not fit behind the code. */
    private void code(String indent, String text) {
        int comment = text.indexOf("// ");
        if (comment < 0 || columns(indent + text) <= width) {
            add(indent + text);
            return;
        }
        if (comment > 0) {
            wrap(indent, indent.length() + 4, text.substring(0, comment), IN_CODE)
                    .forEach(this::add);
        }
        wrap(indent + "   ", indent.length() + 3, text.substring(comment + 3), AT_SPACES)
                .forEach(line -> add(indent + "// " + line.strip()));
    }

    /** Lines that begin with a start, and then with so many spaces. */
    private List<String> wrap(String start, int indent, String text, Pattern breaks) {
        List<String> wrapped = new ArrayList<>();
        String line = start;
        for (String word : breaks.split(text)) {
            if (columns(line) > indent && columns(line) + columns(word.strip()) > width) {
                wrapped.add(line.stripTrailing());
                line = " ".repeat(indent);
            }
            line += word;
        }
        wrapped.add(line.stripTrailing());
        return wrapped;
    }

    /** Wraps the text under its own start. */
    private void line(String amount, String label, Style style, String text) {
        int indent = Math.min(columns(amount + GAP + label + GAP), columns(amount) + WIDEST_SUBJECT + 4);
        String start = amount + GAP + label + GAP;
        List<String> wrapped = wrap(start, indent, PlainText.line(text), AT_SPACES);
        if (wrapped.size() > 1 && columns(label) > 3 * WIDEST_SUBJECT / 2) {
            // Beside so long a label, the text would be in scraps.
            wrapped = wrap(" ".repeat(columns(amount + GAP)), columns(amount + GAP), PlainText.line(text), AT_SPACES);
            wrapped.addFirst(start.stripTrailing());
        }
        String first = wrapped.removeFirst();
        int from = Math.min(first.length(), (amount + GAP).length());
        int to = Math.min(first.length(), from + label.length());
        lines.add(new TextLine(List.of(
                new Span(first.substring(0, from), Style.PLAIN),
                new Span(first.substring(from, to), style),
                new Span(first.substring(to), Style.PLAIN))));
        wrapped.forEach(this::add);
    }

    private void add(String line) {
        lines.add(TextLine.of(line, Style.PLAIN));
    }
}
