package dev.tensorrepl.display;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Draws charts with block characters, which need no colour to be told apart. */
final class TextCharts {
    private static final int MIN_HEIGHT = 10;
    private static final int PROGRESS_WIDTH = 24;
    private static final int MIN_PROGRESS_WIDTH = 6;
    private static final int MIN_BAR_WIDTH = 16;
    private static final String EIGHTHS = " ▁▂▃▄▅▆▇█";

    /** For the series behind the solid one, from the back. */
    private static final String FILLS = "░:+=x#▒▓";

    private static final String SHADES = "█▒░·";

    private TextCharts() {}

    /** The last series is solid, and those behind it are shaded. */
    static List<String> chart(Display.Chart chart, int width) {
        List<Long> levels = chart.levels();
        long top = levels.getLast();
        int rowsPerLevel = Math.ceilDiv(MIN_HEIGHT, levels.size() - 1);
        int height = rowsPerLevel * (levels.size() - 1);
        int axis = TextRenderer.widest(levels.stream().map(chart.unit()::apply));
        int columns = width - axis - 2;
        List<List<Long>> series =
                chart.series().stream().map(each -> each.resampled(columns)).toList();
        List<String> lines = new ArrayList<>();
        for (int row = height; row > 0; row--) {
            String label = row % rowsPerLevel == 0 ? chart.unit().apply(levels.get(row / rowsPerLevel)) : "";
            StringBuilder line =
                    new StringBuilder(TextRenderer.pad(label, axis, true) + (label.isEmpty() ? " │" : " ┤"));
            for (int column = 0; column < columns; column++) {
                int front = eighths(series.getLast().get(column), top, row, height);
                String cell = EIGHTHS.substring(front, front + 1);
                // From the back to the front, so that the nearest series that fills half of the cell has it.
                for (int behind = 0; front < 4 && behind < series.size() - 1; behind++) {
                    cell = eighths(series.get(behind).get(column), top, row, height) >= 4
                            ? fill(behind, series.size())
                            : cell;
                }
                line.append(cell);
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
        lines.add("");
        for (int index = series.size() - 1; index >= 0; index--) {
            String key = fill(index, series.size()) + " "
                    + PlainText.line(chart.series().get(index).name());
            String last = lines.getLast();
            boolean fits = last.isEmpty() || PlainText.columns(last + key) + 3 <= width;
            lines.add(fits && !lines.removeLast().isEmpty() ? last + "   " + key : key);
        }
        return lines;
    }

    private static String fill(int series, int count) {
        return series == count - 1 ? "█" : FILLS.substring(series, series + 1);
    }

    static List<String> bars(Display.Bars bars, int width) {
        int labelWidth = TextRenderer.widest(bars.bars().stream().map(Display.Bar::label));
        int remarkWidth = TextRenderer.widest(bars.bars().stream().map(Display.Bar::remark));
        boolean stacked = labelWidth + 2 + MIN_BAR_WIDTH > width;
        int columns = stacked ? width : Math.clamp(width - labelWidth - remarkWidth - 4L, MIN_BAR_WIDTH, 48);
        List<String> lines = new ArrayList<>();
        for (Display.Bar bar : bars.bars()) {
            String label = TextRenderer.pad(bar.label(), labelWidth, false) + "  ";
            String remark = PlainText.line(bar.remark());
            if (stacked) {
                lines.add((label + remark).stripTrailing());
            }
            lines.add(stacked ? shade(bar, columns) : (label + shade(bar, columns) + "  " + remark).stripTrailing());
        }
        lines.add(IntStream.range(0, bars.legend().size())
                .mapToObj(kind -> SHADES.charAt(kind) + " " + bars.legend().get(kind))
                .collect(joining("   ")));
        return lines;
    }

    /** The bar gives way first, and then the end of the status. */
    static String progress(Display.Progress progress, int width) {
        String label = progress.label().isEmpty() ? "" : PlainText.line(progress.label()) + " ";
        int cells = Math.clamp(
                width - PlainText.columns(label + progress.status()) - 1L, MIN_PROGRESS_WIDTH, PROGRESS_WIDTH);
        int full = progress.total() <= 0 ? 0 : Math.clamp(progress.done() * cells / progress.total(), 0, cells);
        String bar = progress.total() < 0 ? "" : "█".repeat(full) + "░".repeat(cells - full) + " ";
        String line = label + bar + progress.status();
        for (int length = Math.min(width, line.length()); PlainText.columns(line) > width && length >= 0; length--) {
            line = PlainText.cut(line, length);
        }
        return line;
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

    private static int eighths(long value, long top, int row, int height) {
        return Math.clamp(Math.ceilDiv(value * height * 8, top) - 8L * (row - 1), 0, 8);
    }
}
