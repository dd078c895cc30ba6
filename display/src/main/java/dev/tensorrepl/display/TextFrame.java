package dev.tensorrepl.display;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.TextLine.Span;
import dev.tensorrepl.display.TextLine.Style;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Puts axes around rows of characters. */
final class TextFrame {
    private static final int MIN_COLUMNS = 8;

    private TextFrame() {}

    /** How many columns the labels of some ticks leave of a line. */
    static int room(List<Axis.Tick> ticks, int width) {
        return Math.max(MIN_COLUMNS, width - margin(ticks) - 2);
    }

    /**
     * @param ticks by their fraction of the way down
     * @param gaps the columns to mark on the level axis
     */
    static List<TextLine> around(
            List<List<Span>> rows, int columns, List<Axis.Tick> ticks, Axis x, Display.Labels labels, int[] gaps) {
        int margin = margin(ticks);
        String[] rowLabels = new String[rows.size()];
        Arrays.fill(rowLabels, "");
        ticks.forEach(tick -> rowLabels[cell(tick.fraction(), rows.size())] = tick.label());
        List<TextLine> lines = new ArrayList<>();
        if (!labels.y().isEmpty()) {
            lines.add(TextLine.of(PlainText.line(labels.y()), Style.PLAIN));
        }
        for (int row = 0; row < rows.size(); row++) {
            Span edge = new Span(TextRenderer.pad(rowLabels[row], margin, true) + " │", Style.PLAIN);
            lines.add(new TextLine(
                    Stream.concat(Stream.of(edge), rows.get(row).stream()).toList()));
        }
        StringBuilder rule = new StringBuilder("─".repeat(columns));
        StringBuilder numbers = new StringBuilder();
        for (Axis.Tick tick : x.ticksWithin(columns)) {
            int column = cell(tick.fraction(), columns);
            int length = tick.label().length();
            int start = Math.max(0, margin + 2 + Math.min(column - length / 2, columns - length));
            if (numbers.isEmpty() || start > numbers.length()) {
                rule.setCharAt(column, '┬');
                numbers.repeat(' ', start - numbers.length()).append(tick.label());
            }
        }
        Arrays.stream(gaps).forEach(column -> rule.setCharAt(column, '!'));
        lines.add(TextLine.of(" ".repeat(margin) + " └" + rule, Style.PLAIN));
        lines.add(TextLine.of(numbers.toString(), Style.PLAIN));
        if (!labels.x().isEmpty()) {
            int end = margin + 2 + (columns + PlainText.columns(labels.x())) / 2;
            lines.add(TextLine.of(TextRenderer.pad(labels.x(), end, true), Style.PLAIN));
        }
        return lines;
    }

    /** Which of so many equal cells a fraction falls in. */
    static int cell(double fraction, int cells) {
        return Math.clamp((long) (fraction * cells), 0, cells - 1);
    }

    private static int margin(List<Axis.Tick> ticks) {
        return TextRenderer.widest(ticks.stream().map(Axis.Tick::label));
    }
}
