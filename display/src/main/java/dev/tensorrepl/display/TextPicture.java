package dev.tensorrepl.display;

import dev.tensorrepl.display.TextLine.Span;
import dev.tensorrepl.display.TextLine.Style;
import java.util.ArrayList;
import java.util.List;

/** Draws a picture with shades, of which a character is twice as high as it is wide. */
final class TextPicture {
    private static final int MAX_COLUMNS = 64;
    private static final int MAX_ROWS = 24;
    private static final int MIN_COLUMNS = 20;
    private static final int MIN_ROWS = 6;
    private static final int MAX_ZOOM = 4;
    private static final String SHADES = ".:-=+*#%@";
    private static final char NOT_FINITE = '!';

    private TextPicture() {}

    static List<TextLine> draw(Display.Picture picture, int width) {
        Raster whole = brightness(picture.channels());
        List<Axis.Tick> ticks = whole.down().ticks();
        int room = Math.min(MAX_COLUMNS, TextFrame.room(ticks, width));
        double zoom = Math.min(MAX_ZOOM, Math.min(room / (double) whole.columns, 2.0 * MAX_ROWS / (double) whole.rows));
        int columns = side(whole.columns, zoom, Math.min(MIN_COLUMNS, whole.columns * MAX_ZOOM), room);
        int height = side(whole.rows, zoom / 2, Math.min(MIN_ROWS, whole.rows * MAX_ZOOM / 2), MAX_ROWS);
        Raster raster = whole.shrunk(height, columns);
        Axis scale = picture.scale();
        List<List<Span>> rows = new ArrayList<>();
        for (int row = 0; row < height; row++) {
            StringBuilder shades = new StringBuilder();
            for (int column = 0; column < columns; column++) {
                double value = raster.get(row * raster.height / height, column * raster.width / columns);
                shades.append(
                        Double.isNaN(value)
                                ? NOT_FINITE
                                : SHADES.charAt(TextFrame.cell(scale.fraction(value), SHADES.length())));
            }
            rows.add(List.of(new Span(shades.toString(), Style.PLAIN)));
        }
        List<TextLine> lines = TextFrame.around(rows, columns, ticks, raster.across(), picture.labels(), new int[0]);
        lines.add(TextLine.of(
                scale.label(scale.from()) + " " + SHADES + " " + scale.label(scale.to())
                        + (raster.hasNaN() ? "   " + NOT_FINITE + " not finite" : ""),
                Style.PLAIN));
        if (raster.isMerged()) {
            lines.add(TextLine.of(Display.Picture.MERGED, Style.FAINT));
        }
        return lines;
    }

    /** Where values get a character or more, all get equally many. */
    private static int side(long values, double zoom, long min, int max) {
        long wanted = Math.min(max, Math.max(min, Math.round((double) values * zoom)));
        return (int) (wanted < values ? wanted : wanted / values * values);
    }

    private static Raster brightness(List<Raster> channels) {
        Raster red = channels.getFirst();
        return channels.size() == 1
                ? red
                : red.with(at -> 0.2126 * red.get(at / red.width, at % red.width)
                        + 0.7152 * channels.get(1).get(at / red.width, at % red.width)
                        + 0.0722 * channels.get(2).get(at / red.width, at % red.width));
    }
}
