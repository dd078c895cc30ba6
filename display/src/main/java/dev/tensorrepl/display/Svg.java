package dev.tensorrepl.display;

import static dev.tensorrepl.display.SvgCanvas.CHARACTER;
import static dev.tensorrepl.display.SvgCanvas.LINE;
import static dev.tensorrepl.display.SvgCanvas.WIDTH;

import dev.tensorrepl.common.PlainText;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws charts, and the lines of text around them. They have no size of their own, so they fit any window. */
public final class Svg {
    private static final int PLOT_HEIGHT = 210;
    private static final int MIN_COLUMN_HEIGHT = 3;
    private static final List<String> KINDS = List.of("#3b7dd8", "#e08a1e", "#8fa3bd", "#8fa3bd40");
    private static final List<String> LINES =
            List.of("#3b7dd8", "#e08a1e", "#2e9e5b", "#9a6fd0", "#1fa5b5", "#d86fb0", "#a0713a", "#8fa32a");

    /** An image is scaled as a whole, so its text makes up for that. In a page this would restyle the page. */
    private static final String READABLE_TEXT = "<style>@media(max-width:700px){text{font-size:15px}}"
            + "@media(max-width:560px){text{font-size:18px}}@media(min-width:1100px){text{font-size:11px}}</style>";

    private final SvgCanvas canvas = new SvgCanvas();

    private Svg() {}

    /** Whether a display is only drawings and text, with a drawing among them. */
    public static boolean suits(Display display) {
        List<Display> parts = display.leaves();
        return parts.stream().anyMatch(Display.Drawing.class::isInstance)
                && parts.stream().allMatch(part -> part instanceof Display.Drawing || part instanceof Display.Text);
    }

    /** Draws a display as a whole SVG file. */
    public static String document(Display display) {
        return svg(display, "xmlns=\"http://www.w3.org/2000/svg\"", READABLE_TEXT);
    }

    /** Draws a display as an element of an HTML page. */
    static String element(Display display) {
        return svg(display, "style=\"display:block;max-width:" + WIDTH + "px\"", "");
    }

    private static String svg(Display display, String attribute, String styles) {
        Svg drawn = new Svg();
        display.leaves().forEach(drawn::draw);
        return "<svg " + attribute + " role=\"img\" width=\"100%\" viewBox=\"0 0 " + WIDTH + " " + (drawn.canvas.y + 8)
                + "\" font-family=\"monospace\" font-size=\"13\" fill=\"#808080\">" + styles + drawn.canvas.svg
                + "</svg>";
    }

    private void draw(Display display) {
        switch (display) {
            case Display.Chart chart -> chart(chart);
            case Display.Bars bars -> bars(bars);
            case Display.Plot plot -> plot(plot);
            case Display.Histogram histogram -> histogram(histogram);
            case Display.Picture picture -> SvgPicture.draw(canvas, picture);
            case Display.Title title -> {
                canvas.svg.add("<g font-weight=\"bold\">");
                canvas.paragraph(title.text());
                canvas.svg.add("</g>");
            }
            case Display.Text text -> canvas.paragraph(text.text());
            default -> throw new IllegalArgumentException("no drawing: " + display.getClass());
        }
    }

    private void chart(Display.Chart chart) {
        List<Long> levels = chart.levels();
        double top = (double) levels.getLast();
        List<Axis.Tick> ticks = levels.stream()
                .map(level -> new Axis.Tick((double) level / top, chart.unit().apply(level)))
                .toList();
        SvgFrame frame = SvgFrame.open(canvas, ticks, "", WIDTH, PLOT_HEIGHT);
        // The hindmost is faint.
        int behind = chart.series().size();
        List<String> colours = Stream.concat(LINES.stream().limit(behind - 1L), Stream.of(KINDS.getLast()))
                .toList();
        for (Display.Series series : chart.series()) {
            List<Long> values = series.values();
            canvas.svg.add("<path fill=\"%s\" d=\"M%s %s", colours.get(--behind), frame.x(0), frame.y(0));
            for (int step = 0; step < values.size(); step++) {
                if (step == 0 || !values.get(step).equals(values.get(step - 1))) {
                    canvas.svg.add(
                            "H%sV%s", frame.x((double) step / values.size()), frame.y((double) values.get(step) / top));
                }
            }
            canvas.svg.add("H%sV%sZ\"/>", frame.x(1), frame.y(0));
        }
        int baseline = canvas.nextLine();
        canvas.label(frame.left() - 8, baseline, "end", chart.markTitle());
        double free = 0;
        for (Display.Mark mark : chart.marks()) {
            double x = frame.x((double) mark.step() / chart.steps());
            if (x >= free) {
                canvas.rule(x, frame.top(), 0, PLOT_HEIGHT + LINE);
                canvas.label(x + 3, baseline, "start", mark.label());
                free = x + CHARACTER * (mark.label().length() + 1);
            }
        }
        canvas.legend(
                chart.series().reversed().stream().map(Display.Series::name).toList(), colours);
    }

    private void bars(Display.Bars bars) {
        for (Display.Bar bar : bars.bars()) {
            canvas.paragraph(bar.label().strip() + "   " + PlainText.line(bar.remark()));
            double total = (double) bar.size();
            long start = 0;
            for (Display.Stretch stretch : bar.stretches()) {
                double width = Math.max(1, (double) stretch.size() / total * WIDTH);
                canvas.box((double) start / total * WIDTH, canvas.y + 6, width, 10, KINDS.get(stretch.kind()));
                start += stretch.size();
            }
            canvas.y += 14;
        }
        canvas.nextLine();
        List<String> anchors = List.of("start", "middle", "end");
        IntStream.rangeClosed(0, 2)
                .forEach(half -> canvas.label(half * WIDTH / 2.0, canvas.y, anchors.get(half), half * 50 + "%"));
        canvas.legend(bars.legend(), KINDS);
    }

    private void histogram(Display.Histogram histogram) {
        SvgFrame frame =
                SvgFrame.open(canvas, histogram.y().ticks(), histogram.labels().y(), WIDTH, PLOT_HEIGHT);
        List<Long> counts = histogram.counts();
        double width = (double) frame.width() / counts.size();
        for (int bin = 0; bin < counts.size(); bin++) {
            if (counts.get(bin) > 0) {
                double height =
                        Math.max(MIN_COLUMN_HEIGHT, PLOT_HEIGHT * histogram.y().fraction((double) counts.get(bin)));
                canvas.box(
                        frame.left() + bin * width,
                        frame.y(0) - height,
                        Math.max(2, width - 1),
                        height,
                        LINES.getFirst());
            }
        }
        frame.close(histogram.x(), histogram.labels().x());
    }

    private void plot(Display.Plot plot) {
        SvgFrame frame = SvgFrame.open(canvas, plot.y().ticks(), plot.labels().y(), WIDTH, PLOT_HEIGHT);
        for (int i = 0; i < plot.lines().size(); i++) {
            line(frame, plot.placed(plot.lines().get(i)), LINES.get(i));
        }
        // Inside a long line a gap is narrower than a pixel.
        plot.gaps()
                .mapToInt(gap -> (int) frame.x(gap))
                .distinct()
                .forEach(x -> canvas.box(x - 1, frame.y(0) - 4, 2, 8, SvgCanvas.ALARM));
        frame.close(plot.x(), plot.labels().x());
        if (plot.hasLegend()) {
            canvas.legend(plot.lines().stream().map(Display.Line::name).toList(), LINES);
        }
    }

    private void line(SvgFrame frame, List<Display.Point> points, String colour) {
        canvas.svg.add(
                "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" stroke-linecap=\"round\" stroke-linejoin=\"round\" d=\"",
                colour);
        IntPredicate drawn = i -> i >= 0 && i < points.size() && !points.get(i).isGap();
        IntStream.range(0, points.size())
                .filter(drawn)
                .forEach(i -> canvas.svg.add(
                        drawn.test(i - 1) ? "L%s %s" : "M%s %s",
                        frame.x(points.get(i).x()),
                        frame.y(points.get(i).y())));
        canvas.svg.add("\"/>");
        IntStream.range(0, points.size())
                .filter(i -> drawn.test(i) && !drawn.test(i - 1) && !drawn.test(i + 1))
                .forEach(i -> canvas.svg.add(
                        "<circle cx=\"%s\" cy=\"%s\" r=\"3\" fill=\"%s\"/>",
                        frame.x(points.get(i).x()), frame.y(points.get(i).y()), colour));
    }
}
