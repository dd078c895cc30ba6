package dev.tensorrepl.display;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.TextLine.Span;
import dev.tensorrepl.display.TextLine.Style;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Draws lines and histograms with Braille dots, eight to a character. */
final class TextPlots {
    private static final int USUAL_ROWS = 12;
    private static final int MAX_COLUMNS = 80;
    private static final char NO_DOTS = '\u2800';
    private static final int[][] DOTS = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    private static final List<Style> COLOURS = List.of(
            Style.BLUE, Style.YELLOW, Style.GREEN, Style.MAGENTA, Style.CYAN, Style.RED, Style.PLAIN, Style.FAINT);

    private final List<Axis.Tick> ticks;
    private final int rows;
    private final int columns;
    private final char[][] cells;
    private final Style[][] styles;
    private Style style = Style.PLAIN;

    private TextPlots(Axis y, int width) {
        this.ticks = y.ticks().stream()
                .map(tick -> new Axis.Tick(1 - tick.fraction(), tick.label()))
                .toList();
        // Equally many rows from each tick to the next.
        int stretches = Math.max(1, ticks.size() - 1);
        this.rows = Math.ceilDiv(USUAL_ROWS - 2, stretches) * stretches + 1;
        this.columns = Math.min(MAX_COLUMNS, TextFrame.room(ticks, width));
        this.cells = new char[rows][columns];
        this.styles = new Style[rows][columns];
    }

    static List<TextLine> plot(Display.Plot plot, int width) {
        TextPlots canvas = new TextPlots(plot.y(), width);
        List<List<Display.Point>> placed =
                plot.lines().stream().map(plot::placed).toList();
        List<Span> legend = new ArrayList<>();
        for (int i = 0; i < placed.size(); i++) {
            canvas.style = plot.hasLegend() ? COLOURS.get(i) : Style.PLAIN;
            canvas.line(placed.get(i));
            legend.add(new Span(
                    (i == 0 ? "" : "   ") + (i + 1) + " "
                            + PlainText.line(plot.lines().get(i).name()),
                    canvas.style));
        }
        // Numbers tell the lines apart where there are no colours.
        for (int i = 0; plot.hasLegend() && i < placed.size(); i++) {
            canvas.style = COLOURS.get(i);
            canvas.number(placed.get(i), i, placed.size());
        }
        int[] gaps =
                plot.gaps().mapToInt(gap -> TextFrame.cell(gap, canvas.columns)).toArray();
        List<TextLine> lines = canvas.framed(plot.x(), plot.labels(), gaps);
        if (plot.hasLegend()) {
            lines.add(new TextLine(legend));
        }
        return lines;
    }

    static List<TextLine> histogram(Display.Histogram histogram, int width) {
        TextPlots canvas = new TextPlots(histogram.y(), width);
        int dots = 2 * canvas.columns;
        for (int dot = 0; dot < dots; dot++) {
            long count = Display.share(dot, dots, histogram.counts().size())
                    .mapToLong(histogram.counts()::get)
                    .max()
                    .orElseThrow();
            double x = (dot + 0.5) / dots;
            if (count > 0) {
                canvas.join(
                        new Display.Point(x, 0),
                        new Display.Point(x, histogram.y().fraction((double) count)));
            }
        }
        return canvas.framed(histogram.x(), histogram.labels(), new int[0]);
    }

    private List<TextLine> framed(Axis x, Display.Labels labels, int[] gaps) {
        return TextFrame.around(IntStream.range(0, rows).mapToObj(this::row).toList(), columns, ticks, x, labels, gaps);
    }

    private List<Span> row(int row) {
        int end = columns;
        while (end > 0 && cells[row][end - 1] == 0) {
            end--;
        }
        return IntStream.range(0, end)
                .mapToObj(column -> cells[row][column] == 0
                        ? new Span(" ", Style.PLAIN)
                        : new Span(String.valueOf(cells[row][column]), styles[row][column]))
                .toList();
    }

    private void line(List<Display.Point> points) {
        for (int i = 0; i < points.size(); i++) {
            if (!points.get(i).isGap()) {
                join(points.get(i > 0 && !points.get(i - 1).isGap() ? i - 1 : i), points.get(i));
            }
        }
    }

    /** Writes a line's number on it thrice, each line at other places. */
    private void number(List<Display.Point> points, int line, int lines) {
        List<Display.Point> drawn =
                points.stream().filter(point -> !point.isGap()).toList();
        for (int third = 0; third < 3 && !drawn.isEmpty(); third++) {
            Display.Point point = drawn.get((int) ((third + (line + 0.5) / lines) / 3 * drawn.size()));
            int row = TextFrame.cell(1 - point.y(), rows);
            int column = TextFrame.cell(point.x(), columns);
            cells[row][column] = (char) ('1' + line);
            styles[row][column] = style;
        }
    }

    private void join(Display.Point from, Display.Point to) {
        double wide = to.x() - from.x();
        double high = to.y() - from.y();
        int steps = 1 + (int) Math.max(Math.abs(wide) * 2 * columns, Math.abs(high) * 4 * rows);
        for (int step = 0; step <= steps; step++) {
            int across = TextFrame.cell(from.x() + wide * step / steps, 2 * columns);
            int down = TextFrame.cell(1 - from.y() - high * step / steps, 4 * rows);
            cells[down / 4][across / 2] |= (char) (NO_DOTS | DOTS[down % 4][across % 2]);
            styles[down / 4][across / 2] = style;
        }
    }
}
