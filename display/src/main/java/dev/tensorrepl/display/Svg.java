package dev.tensorrepl.display;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Draws charts, and the lines of text around them, in colours that can be read on white and on black. */
public final class Svg {
    private static final int WIDTH = 860;
    private static final int LEFT = 90;
    private static final int PLOT_WIDTH = 740;
    private static final int PLOT_HEIGHT = 200;
    private static final int LINE = 20;
    private static final int BAR_LEFT = 200;
    private static final int BAR_WIDTH = 340;
    private static final int PICTURE_SIDE = 360;
    private static final int NARROWEST_MARK = 28;
    private static final String GRID = "stroke=\"#808080\" stroke-opacity=\".35\"";
    private static final List<String> KINDS = List.of("#3b7dd8", "#e08a1e", "#8fa3bd", "#8fa3bd40");
    private static final List<String> LINES =
            List.of("#3b7dd8", "#e08a1e", "#2e9e5b", "#d64550", "#9a6fd0", "#1fa5b5", "#b5891f", "#d86fb0");

    private final Markup svg = new Markup();
    private int y;

    private Svg() {}

    /** Whether a display is only drawings and text, with a drawing among them. */
    public static boolean suits(Display display) {
        List<Display> parts = display.leaves();
        return parts.stream().anyMatch(Display.Drawing.class::isInstance)
                && parts.stream().allMatch(part -> part instanceof Display.Drawing || part instanceof Display.Text);
    }

    /** An image of its own. */
    public static String document(Display display) {
        return element(display, " xmlns=\"http://www.w3.org/2000/svg\"");
    }

    static String element(Display display, String attributes) {
        Svg drawn = new Svg();
        display.leaves().forEach(drawn::draw);
        int height = drawn.y + 6;
        return "<svg" + attributes + " role=\"img\" width=\"" + WIDTH + "\" height=\"" + height + "\" viewBox=\"0 0 "
                + WIDTH + " " + height + "\" font-family=\"monospace\" font-size=\"12\" fill=\"#808080\">" + drawn.svg
                + "</svg>";
    }

    private void draw(Display display) {
        switch (display) {
            case Display.Chart chart -> chart(chart);
            case Display.Bars bars -> bars(bars);
            case Display.Plot plot -> plot(plot);
            case Display.Picture picture -> picture(picture);
            case Display.Text text -> text.text().lines().forEach(line -> label(0, nextLine(), "start", line));
            default -> throw new IllegalArgumentException("no drawing: " + display.getClass());
        }
    }

    private void chart(Display.Chart chart) {
        long top = Math.max(1, chart.top());
        y += LINE + PLOT_HEIGHT;
        for (Display.Series series : chart.series()) {
            List<Long> values = series.values();
            svg.add(
                    "<path fill=\"%s\" d=\"M%s %s",
                    KINDS.get(series.equals(chart.series().getLast()) ? 0 : 3), LEFT, y);
            for (int step = 0; step < values.size(); step++) {
                if (step == 0 || !values.get(step).equals(values.get(step - 1))) {
                    svg.add("H%sV%s", across((double) step / values.size()), up((double) values.get(step) / top));
                }
            }
            svg.add("H%sV%sZ\"/>", across(1), y);
        }
        IntStream.rangeClosed(0, 4)
                .forEach(quarter -> level(quarter / 4.0, chart.unit().apply(top * quarter / 4)));
        label(LEFT - 8, y + LINE, "end", chart.markTitle());
        double free = 0;
        for (Display.Mark mark : chart.marks()) {
            double x = across((double) mark.step() / chart.steps());
            if (x >= free) {
                svg.add("<path " + GRID + " d=\"M%s %sv%s\"/>", x, up(1), PLOT_HEIGHT + LINE);
                label(x + 3, y + LINE, "start", mark.label());
                free = x + NARROWEST_MARK;
            }
        }
        y += LINE;
        legend(
                chart.series().reversed().stream().map(Display.Series::name).toList(),
                List.of(KINDS.get(0), KINDS.get(3)));
    }

    private void bars(Display.Bars bars) {
        for (Display.Bar bar : bars.bars()) {
            label(0, nextLine(), "start", bar.label());
            double total = (double) bar.size();
            long start = 0;
            for (Display.Stretch stretch : bar.stretches()) {
                double width = Math.max(1, (double) stretch.size() / total * BAR_WIDTH);
                box(BAR_LEFT + (double) start / total * BAR_WIDTH, y - 12, width, 15, KINDS.get(stretch.kind()));
                start += stretch.size();
            }
            label(BAR_LEFT + BAR_WIDTH + 10, y, "start", bar.remark());
        }
        svg.add("<path " + GRID + " d=\"M%s %sh%s\"/>", BAR_LEFT, y + 7, BAR_WIDTH);
        nextLine();
        IntStream.rangeClosed(0, 2)
                .forEach(half -> label(BAR_LEFT + half * BAR_WIDTH / 2.0, y, "middle", half * 50 + "%"));
        legend(bars.legend(), KINDS);
    }

    private void plot(Display.Plot plot) {
        y += LINE + PLOT_HEIGHT;
        plot.y().ticks().forEach(tick -> level(plot.y().fraction(tick), plot.y().label(tick)));
        plot.x()
                .ticks()
                .forEach(tick -> label(
                        across(plot.x().fraction(tick)),
                        y + LINE,
                        "middle",
                        plot.x().label(tick)));
        for (int i = 0; i < plot.lines().size(); i++) {
            List<Display.Point> points = plot.lines().get(i);
            if (plot.columns()) {
                double width = (double) PLOT_WIDTH / points.size();
                for (Display.Point point : points) {
                    double top = up(plot.y().fraction(point.y()));
                    box(
                            across(plot.x().fraction(point.x())) - width / 2,
                            top,
                            Math.max(1, width - 1),
                            y - top,
                            LINES.get(i));
                }
            } else {
                line(plot, points, LINES.get(i % LINES.size()));
            }
        }
        y += LINE;
        if (plot.lines().size() > 1) {
            legend(
                    IntStream.range(0, plot.lines().size())
                            .mapToObj(i -> "column " + i)
                            .toList(),
                    LINES);
        }
    }

    private void line(Display.Plot plot, List<Display.Point> points, String colour) {
        svg.add(
                "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" stroke-linecap=\"round\" stroke-linejoin=\"round\" d=\"",
                colour);
        IntPredicate drawn = i ->
                i >= 0 && i < points.size() && Double.isFinite(points.get(i).y());
        IntToDoubleFunction left = i -> across(plot.x().fraction(points.get(i).x()));
        IntToDoubleFunction top = i -> up(plot.y().fraction(points.get(i).y()));
        IntStream.range(0, points.size())
                .filter(drawn)
                .forEach(i ->
                        svg.add(drawn.test(i - 1) ? "L%s %s" : "M%s %s", left.applyAsDouble(i), top.applyAsDouble(i)));
        svg.add("\"/>");
        IntStream.range(0, points.size())
                .filter(i -> drawn.test(i) && !drawn.test(i - 1) && !drawn.test(i + 1))
                .forEach(i -> svg.add(
                        "<circle cx=\"%s\" cy=\"%s\" r=\"3\" fill=\"%s\"/>",
                        left.applyAsDouble(i), top.applyAsDouble(i), colour));
    }

    private void picture(Display.Picture picture) {
        double scale = (double) PICTURE_SIDE / Math.max(picture.width(), picture.height());
        double height = Math.max(8, picture.height() * scale);
        java.awt.image.BufferedImage image = new java.awt.image.BufferedImage(
                picture.width(), picture.height(), java.awt.image.BufferedImage.TYPE_INT_ARGB);
        for (int i = 0; i < picture.width() * picture.height(); i++) {
            image.setRGB(
                    i % picture.width(), i / picture.width(), picture.argb().applyAsInt(i));
        }
        ByteArrayOutputStream png = new ByteArrayOutputStream();
        try (var out = new javax.imageio.stream.MemoryCacheImageOutputStream(png)) {
            javax.imageio.ImageIO.write(image, "png", out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        svg.add(
                "<image y=\"%s\" width=\"%s\" height=\"%s\" preserveAspectRatio=\"none\" style=\"image-rendering:pixelated\" href=\"data:image/png;base64,%s\"/>",
                y + 8,
                Math.max(8, picture.width() * scale),
                height,
                Base64.getEncoder().encodeToString(png.toByteArray()));
        y += 8 + (int) Math.ceil(height);
    }

    private void level(double fraction, String text) {
        svg.add("<path " + GRID + " d=\"M%s %sh%s\"/>", LEFT, up(fraction), PLOT_WIDTH);
        label(LEFT - 8, up(fraction) + 4, "end", text);
    }

    private void legend(List<String> names, List<String> colours) {
        y += LINE + 4;
        int x = 0;
        for (int i = 0; i < names.size(); i++) {
            box(x, y - 10, 12, 12, colours.get(i));
            label(x + 18, y, "start", names.get(i));
            x += 40 + 7 * names.get(i).length();
        }
    }

    private void box(double x, double top, double width, double height, String colour) {
        svg.add("<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\"/>", x, top, width, height, colour);
    }

    private void label(double x, double baseline, String anchor, String text) {
        svg.add(
                "<text x=\"%s\" y=\"%s\" text-anchor=\"%s\" xml:space=\"preserve\">%s</text>",
                x, baseline, anchor, text);
    }

    private int nextLine() {
        y += LINE;
        return y;
    }

    private static double across(double fraction) {
        return LEFT + fraction * PLOT_WIDTH;
    }

    /** Above the foot of the plot that is being drawn. */
    private double up(double fraction) {
        return y - fraction * PLOT_HEIGHT;
    }
}
