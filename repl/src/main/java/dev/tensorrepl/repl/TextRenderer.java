package dev.tensorrepl.repl;

import dev.tensorrepl.session.Display;
import dev.tensorrepl.session.PlainText;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Draws displays as lines of text. */
final class TextRenderer {
    static final int USUAL_WIDTH = 100;
    private static final int USUAL_SUBJECT_WIDTH = 19;
    private static final int WIDEST_SUBJECT = 36;
    private static final String GAP = "  ";

    private final int width;
    private final List<AttributedString> lines = new ArrayList<>();

    TextRenderer(int width) {
        this.width = Math.clamp(width, 60, 160);
    }

    List<AttributedString> render(Display display) {
        switch (display) {
            case Display.Text text ->
                Stream.of(PlainText.lines(text.text()).split("\n", -1)).forEach(this::add);
            case Display.Group group -> group.parts().forEach(this::render);
            case Display.Rich rich -> render(Display.text(rich.text()));
            case Display.Bundle bundle -> render(Display.text(bundle.text()));
            case Display.Progress progress -> add(TextCharts.progress(progress));
            case Display.Plot plot -> TextPlots.plot(plot, width).forEach(this::add);
            case Display.Picture picture -> TextPlots.picture(picture).forEach(this::add);
            case Display.Table table -> table(table);
            case Display.Findings findings -> findings(findings.findings());
            case Display.Chart chart -> TextCharts.chart(chart, width).forEach(this::add);
            case Display.Bars bars -> TextCharts.bars(bars, width).forEach(this::add);
        }
        return lines;
    }

    private static int columns(String text) {
        return new AttributedString(text).columnLength();
    }

    static int widest(Stream<String> texts) {
        return texts.map(PlainText::line).mapToInt(TextRenderer::columns).max().orElse(0);
    }

    static String pad(String text, int width, boolean alignRight) {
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
            lines.add(new AttributedString(heading, AttributedStyle.BOLD));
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

    private void findings(List<Display.Finding> findings) {
        int amountWidth = widest(findings.stream().map(Display.Finding::amount));
        Stream<String> labels = findings.stream()
                .flatMap(finding -> Stream.concat(
                        Stream.of(finding.subject()), finding.details().stream().map(Display.Detail::label)))
                .filter(label -> columns(label) <= WIDEST_SUBJECT);
        int subjectWidth = Math.max(USUAL_SUBJECT_WIDTH, widest(labels));
        for (Display.Finding finding : findings) {
            entry(
                    pad(finding.amount(), amountWidth, true),
                    pad(finding.subject(), subjectWidth, false),
                    AttributedStyle.BOLD,
                    finding.remark());
            for (Display.Detail detail : finding.details()) {
                int room = Math.max(20, width - amountWidth - subjectWidth - 2 * GAP.length());
                String text = detail.excerpt() ? PlainText.cut(PlainText.line(detail.text()), room) : detail.text();
                entry(" ".repeat(amountWidth), pad(detail.label(), subjectWidth, false), Console.FAINT, text);
            }
        }
    }

    /** Wraps the text under its own start, at spaces that are not next to a number. */
    private void entry(String amount, String label, AttributedStyle style, String text) {
        int indent = Math.min(columns(amount + GAP + label + GAP), columns(amount) + WIDEST_SUBJECT + 4);
        AttributedStringBuilder line = new AttributedStringBuilder()
                .append(amount + GAP)
                .styled(style, label)
                .append(GAP);
        for (String word : PlainText.line(text).split("(?<=\\D )(?![ \\d])")) {
            if (line.columnLength() > indent && line.columnLength() + columns(word.strip()) > width) {
                addTrimmed(line);
                line = new AttributedStringBuilder().append(" ".repeat(indent));
            }
            line.append(word);
        }
        addTrimmed(line);
    }

    private void addTrimmed(AttributedStringBuilder line) {
        lines.add(line.subSequence(0, line.toString().stripTrailing().length()));
    }

    private void add(String line) {
        lines.add(new AttributedString(line));
    }
}
