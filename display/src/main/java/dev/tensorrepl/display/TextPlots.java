package dev.tensorrepl.display;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Draws plots with Braille dots, eight to a character, and pictures with shades. */
final class TextPlots {
    private static final int ROWS = 12;
    private static final int WIDEST_PLOT = 80;
    private static final int PICTURE_COLUMNS = 64;
    private static final int PICTURE_ROWS = 24;
    private static final char NO_DOTS = '\u2800';
    private static final int[][] DOTS = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    private static final String SHADES = " .:-=+*#%@";

    private final int[][] cells;
    private final int dotsAcross;

    private TextPlots(int columns) {
        this.cells = new int[ROWS][columns];
        this.dotsAcross = 2 * columns;
    }

    static List<String> plot(Display.Plot plot, int width) {
        String top = plot.y().label(plot.y().to());
        String bottom = plot.y().label(plot.y().from());
        int margin = Math.max(top.length(), bottom.length());
        int columns = Math.min(WIDEST_PLOT, width - margin - 2);
        TextPlots canvas = new TextPlots(columns);
        plot.lines().forEach(points -> canvas.draw(plot, points));
        List<String> lines = new ArrayList<>();
        for (int row = 0; row < ROWS; row++) {
            StringBuilder line = new StringBuilder(
                    TextRenderer.pad(row == 0 ? top : row == ROWS - 1 ? bottom : "", margin, true) + " │");
            IntStream.of(canvas.cells[row]).forEach(dots -> line.append(dots == 0 ? ' ' : (char) (NO_DOTS + dots)));
            lines.add(line.toString().stripTrailing());
        }
        String left = plot.x().label(plot.x().from());
        lines.add(" ".repeat(margin) + " └" + "─".repeat(columns));
        lines.add(" ".repeat(margin + 2)
                + left
                + TextRenderer.pad(plot.x().label(plot.x().to()), columns - left.length(), true));
        return lines;
    }

    /** A character is twice as high as it is wide. */
    static List<String> picture(Display.Picture picture) {
        double scale = Math.min(
                4, Math.min((double) PICTURE_COLUMNS / picture.width(), 2.0 * PICTURE_ROWS / picture.height()));
        int columns = (int) Math.max(1, Math.round(picture.width() * scale));
        int rows = (int) Math.max(1, Math.round(picture.height() * scale / 2));
        List<String> lines = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < columns; column++) {
                int[] xs = Display.share(column, columns, picture.width()).toArray();
                double light = Display.share(row, rows, picture.height())
                        .flatMap(y -> IntStream.of(xs).map(x -> y * picture.width() + x))
                        .map(picture.argb())
                        .mapToDouble(argb ->
                                0.2126 * ((argb >> 16) & 255) + 0.7152 * ((argb >> 8) & 255) + 0.0722 * (argb & 255))
                        .average()
                        .orElseThrow();
                line.append(SHADES.charAt((int) (light / 256 * SHADES.length())));
            }
            lines.add(line.toString().stripTrailing());
        }
        return lines;
    }

    private void draw(Display.Plot plot, List<Display.Point> points) {
        if (plot.columns()) {
            for (int across = 0; across < dotsAcross; across++) {
                double height = Display.share(across, dotsAcross, points.size())
                        .mapToDouble(i -> points.get(i).y())
                        .max()
                        .orElseThrow();
                double x = across / (dotsAcross - 1.0);
                if (height > 0) {
                    join(x, 0, x, plot.y().fraction(height));
                }
            }
            return;
        }
        for (int i = 0; i < points.size(); i++) {
            Display.Point point = points.get(i);
            Display.Point before = i > 0 && Double.isFinite(points.get(i - 1).y()) ? points.get(i - 1) : point;
            if (Double.isFinite(point.y())) {
                join(
                        plot.x().fraction(before.x()),
                        plot.y().fraction(before.y()),
                        plot.x().fraction(point.x()),
                        plot.y().fraction(point.y()));
            }
        }
    }

    /** Between two points, given as fractions of the axes. */
    private void join(double x0, double y0, double x1, double y1) {
        int steps = 1 + (int) Math.max(Math.abs(x1 - x0) * dotsAcross, Math.abs(y1 - y0) * 4 * ROWS);
        for (int step = 0; step <= steps; step++) {
            int across = Math.clamp(Math.round((x0 + (x1 - x0) * step / steps) * (dotsAcross - 1)), 0, dotsAcross - 1);
            int down = Math.clamp(Math.round((1 - y0 - (y1 - y0) * step / steps) * (4 * ROWS - 1)), 0, 4 * ROWS - 1);
            cells[down / 4][across / 2] |= DOTS[down % 4][across % 2];
        }
    }
}
