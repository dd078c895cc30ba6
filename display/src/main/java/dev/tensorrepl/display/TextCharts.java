package dev.tensorrepl.display;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws charts with block characters, which need no colour to be told apart. */
final class TextCharts {
    private static final int HEIGHT = 10;
    private static final int PROGRESS_WIDTH = 24;
    private static final String EIGHTHS = " ▁▂▃▄▅▆▇█";
    private static final String BACKGROUND = "░";
    private static final String SHADES = "█▒░·";

    private TextCharts() {}

    /** The last series is solid, and those behind it are shaded. */
    static List<String> chart(Display.Chart chart, int width) {
        long top = Math.max(1, chart.top());
        int axis = TextRenderer.widest(Stream.of(top, top / 2).map(chart.unit()::apply));
        int columns = width - axis - 2;
        List<List<Long>> series =
                chart.series().stream().map(each -> each.resampled(columns)).toList();
        List<String> lines = new ArrayList<>();
        for (int row = HEIGHT; row > 0; row--) {
            String label = row % (HEIGHT / 2) == 0 ? chart.unit().apply(row == HEIGHT ? top : top / 2) : "";
            StringBuilder line =
                    new StringBuilder(TextRenderer.pad(label, axis, true) + (label.isEmpty() ? " │" : " ┤"));
            for (int column = 0; column < columns; column++) {
                int at = column;
                int front = eighths(series.getLast().get(at), top, row);
                int behind = eighths(
                        series.stream()
                                .mapToLong(values -> values.get(at))
                                .max()
                                .orElse(0),
                        top,
                        row);
                line.append(
                        behind >= 4 && front < 4 && front < behind ? BACKGROUND : EIGHTHS.substring(front, front + 1));
            }
            lines.add(line.toString().stripTrailing());
        }
        StringBuilder ticks = new StringBuilder("─".repeat(columns));
        StringBuilder labels = new StringBuilder();
        for (Display.Mark mark : chart.marks()) {
            int column = (int) Math.ceilDiv((long) mark.step() * columns, chart.steps());
            if (column < columns
                    && (labels.isEmpty() || column > labels.length())
                    && column + mark.label().length() <= columns) {
                ticks.setCharAt(column, '┬');
                labels.append(" ".repeat(column - labels.length())).append(PlainText.line(mark.label()));
            }
        }
        lines.add(TextRenderer.pad("0", axis, true) + " └" + ticks);
        lines.add(TextRenderer.pad(chart.markTitle(), axis, true) + "  " + labels);
        lines.add(chart.series().reversed().stream()
                .map(each -> (each.equals(chart.series().getLast()) ? "█" : BACKGROUND) + " " + each.name())
                .collect(joining("   ")));
        return lines;
    }

    static List<String> bars(Display.Bars bars, int width) {
        int labelWidth = TextRenderer.widest(bars.bars().stream().map(Display.Bar::label));
        int remarkWidth = TextRenderer.widest(bars.bars().stream().map(Display.Bar::remark));
        int columns = Math.clamp(width - labelWidth - remarkWidth - 4L, 16, 48);
        List<String> lines = new ArrayList<>();
        for (Display.Bar bar : bars.bars()) {
            lines.add((TextRenderer.pad(bar.label(), labelWidth, false) + "  " + shade(bar, columns) + "  "
                            + PlainText.line(bar.remark()))
                    .stripTrailing());
        }
        lines.add(IntStream.range(0, bars.legend().size())
                .mapToObj(kind -> SHADES.charAt(kind) + " " + bars.legend().get(kind))
                .collect(joining("   ")));
        return lines;
    }

    static String progress(Display.Progress progress) {
        int full = progress.total() <= 0
                ? 0
                : Math.clamp(progress.done() * PROGRESS_WIDTH / progress.total(), 0, PROGRESS_WIDTH);
        String bar = progress.total() < 0 ? "" : "█".repeat(full) + BACKGROUND.repeat(PROGRESS_WIDTH - full) + " ";
        return (PlainText.line(progress.label()) + " " + bar + progress.status()).strip();
    }

    /** Each column shows the most solid kind in it, so that one small block in a free segment is seen. */
    private static String shade(Display.Bar bar, int columns) {
        int[] kinds = new int[columns];
        Arrays.fill(kinds, SHADES.length() - 1);
        long total = bar.size();
        long start = 0;
        for (Display.Stretch stretch : bar.stretches()) {
            long end = start + stretch.size();
            for (int column = (int) (start * columns / total); column < Math.ceilDiv(end * columns, total); column++) {
                kinds[column] = Math.min(kinds[column], stretch.kind());
            }
            start = end;
        }
        return Arrays.stream(kinds)
                .mapToObj(kind -> SHADES.substring(kind, kind + 1))
                .collect(joining());
    }

    private static int eighths(long value, long top, int row) {
        return Math.clamp(Math.ceilDiv(value * HEIGHT * 8, top) - 8L * (row - 1), 0, 8);
    }
}
