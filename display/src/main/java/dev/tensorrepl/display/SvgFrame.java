package dev.tensorrepl.display;

import static dev.tensorrepl.display.SvgCanvas.CHARACTER;
import static dev.tensorrepl.display.SvgCanvas.LINE;

import dev.tensorrepl.common.PlainText;
import java.util.List;

/** The area between a chart's axes. Places in it are fractions of its sides, from the bottom left. */
record SvgFrame(SvgCanvas canvas, int left, int top, int width, int height) {
    private static final int MIN_LEFT = 56;
    private static final int RIGHT = 50;

    /** Takes the next stretch of a canvas, and writes the ticks and the name of the upright axis beside it. */
    static SvgFrame open(SvgCanvas canvas, List<Axis.Tick> ticks, String name, int maxWidth, int height) {
        int labels = TextRenderer.widest(ticks.stream().map(Axis.Tick::label));
        int left = Math.max(MIN_LEFT, CHARACTER * labels + 10 + (name.isEmpty() ? 0 : LINE));
        SvgFrame frame =
                new SvgFrame(canvas, left, canvas.y + 16, Math.min(maxWidth, SvgCanvas.WIDTH - left - RIGHT), height);
        canvas.y = frame.top + height;
        for (Axis.Tick tick : ticks) {
            canvas.rule(left - 4, frame.y(tick.fraction()), frame.width + 4, 0);
            canvas.label(left - 8, frame.y(tick.fraction()) + 4, "end", tick.label());
        }
        if (!name.isEmpty()) {
            canvas.svg.add("<g transform=\"translate(15 %s) rotate(-90)\">", frame.y(0.5));
            canvas.label(0, 0, "middle", PlainText.cut(name, Math.max(20, height / 8)));
            canvas.svg.add("</g>");
        }
        return frame;
    }

    /** Writes the ticks and the name of the level axis. */
    void close(Axis axis, String name) {
        int baseline = canvas.nextLine();
        for (Axis.Tick tick : axis.ticksWithin(width / CHARACTER)) {
            canvas.rule(x(tick.fraction()), y(0), 0, 5);
            canvas.label(x(tick.fraction()), baseline, "middle", tick.label());
        }
        if (!name.isEmpty()) {
            canvas.label(x(0.5), canvas.nextLine(), "middle", name);
        }
    }

    double x(double fraction) {
        return left + fraction * width;
    }

    double y(double fraction) {
        return top + (1 - fraction) * height;
    }
}
