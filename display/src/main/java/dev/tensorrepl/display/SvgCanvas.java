package dev.tensorrepl.display;

import dev.tensorrepl.common.PlainText;
import java.util.List;

/** An SVG that is drawn from the top down, in colours that can be read on white and on black. */
final class SvgCanvas {
    static final int WIDTH = 800;
    static final int LINE = 22;

    /** Room for a character in the largest font, which a narrow window gets. */
    static final int CHARACTER = 11;

    static final String ALARM = "#f0304a";

    final Markup svg = new Markup();

    /** How far down the drawing has come. */
    int y;

    int nextLine() {
        y += LINE;
        return y;
    }

    /** Wraps at spaces, since an SVG cuts off what does not fit. */
    void paragraph(String text) {
        int room = WIDTH / CHARACTER;
        text.replaceAll("(.{1," + room + "})( +|\n|$)|(.{" + room + "})", "$1$3\n")
                .lines()
                .forEach(line -> label(0, nextLine(), "start", line));
    }

    void label(double x, double baseline, String anchor, String text) {
        svg.add(
                "<text x=\"%s\" y=\"%s\" text-anchor=\"%s\" xml:space=\"preserve\">%s</text>",
                x, baseline, anchor, text);
    }

    void box(double x, double top, double width, double height, String colour) {
        svg.add("<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\"/>", x, top, width, height, colour);
    }

    void rule(double x, double top, double across, double down) {
        svg.add("<path stroke=\"#808080\" stroke-opacity=\".35\" d=\"M%s %sl%s %s\"/>", x, top, across, down);
    }

    void legend(List<String> names, List<String> colours) {
        y += LINE + 4;
        int x = 0;
        for (int i = 0; i < names.size(); i++) {
            String name = PlainText.cut(PlainText.line(names.get(i)), WIDTH / CHARACTER - 2);
            int end = 18 + CHARACTER * PlainText.columns(name);
            if (x > 0 && x + end > WIDTH) {
                x = 0;
                nextLine();
            }
            box(x, y - 11, 12, 12, colours.get(i));
            label(x + 18, y, "start", name);
            x += end + 16;
        }
    }
}
