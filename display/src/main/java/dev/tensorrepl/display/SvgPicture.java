package dev.tensorrepl.display;

import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.function.IntBinaryOperator;
import javax.imageio.ImageIO;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/** Draws a heat map with its colour scale, or a colour image, between axes. */
final class SvgPicture {
    private static final int MAX_WIDTH = 500;
    private static final int MAX_HEIGHT = 340;
    private static final int MIN_SIDE = 140;
    private static final int SCALE_STEPS = 64;
    private static final int ALARM = 0xff000000 | Integer.decode(SvgCanvas.ALARM);

    /** From dark violet to yellow, ever lighter, so that it also reads in shades of grey. */
    private static final int[][] HEAT = {{60, 10, 85}, {60, 80, 140}, {35, 145, 140}, {95, 200, 100}, {250, 230, 40}};

    private SvgPicture() {}

    static void draw(SvgCanvas canvas, Display.Picture picture) {
        Raster whole = picture.channels().getFirst();
        double zoom = Math.min(MAX_WIDTH / (double) whole.columns, MAX_HEIGHT / (double) whole.rows);
        int width = (int) Math.max(MIN_SIDE, (double) whole.columns * zoom);
        int height = (int) Math.max(MIN_SIDE, (double) whole.rows * zoom);
        boolean heatMap = picture.channels().size() == 1;
        // One value that stands out needs a few dots of the screen to be seen.
        int dots = heatMap ? 2 : 1;
        List<Raster> channels = picture.channels().stream()
                .map(channel -> channel.shrunk(height / dots, width / dots))
                .toList();
        Raster first = channels.getFirst();
        List<Axis.Tick> rows = first.down().ticks().stream()
                .map(tick -> new Axis.Tick(1 - tick.fraction(), tick.label()))
                .toList();
        SvgFrame frame = SvgFrame.open(canvas, rows, picture.labels().y(), width, height);
        image(frame, first.width, first.height, (y, x) -> argb(channels, picture.scale(), y, x));
        if (heatMap) {
            scale(new SvgFrame(canvas, frame.left() + frame.width() + 20, frame.top(), 14, height), picture.scale());
        }
        frame.close(first.across(), picture.labels().x());
        if (channels.stream().anyMatch(Raster::hasNaN)) {
            canvas.legend(List.of("not finite"), List.of(SvgCanvas.ALARM));
        }
        if (first.isMerged()) {
            canvas.paragraph(Display.Picture.MERGED);
        }
    }

    private static void scale(SvgFrame bar, Axis scale) {
        image(bar, 1, SCALE_STEPS, (y, _) -> heat(1 - (y + 0.5) / SCALE_STEPS));
        for (Axis.Tick tick : scale.ticks()) {
            bar.canvas().rule(bar.x(1), bar.y(tick.fraction()), 4, 0);
            bar.canvas().label(bar.x(1) + 8, bar.y(tick.fraction()) + 4, "start", tick.label());
        }
    }

    private static int argb(List<Raster> channels, Axis scale, int y, int x) {
        int[] levels = {0, 0, 0, 255};
        for (int channel = 0; channel < channels.size(); channel++) {
            double fraction = scale.fraction(channels.get(channel).get(y, x));
            if (Double.isNaN(fraction)) {
                return ALARM;
            } else if (channels.size() == 1) {
                return heat(fraction);
            }
            levels[channel] = (int) Math.round(255 * fraction);
        }
        return levels[3] << 24 | levels[0] << 16 | levels[1] << 8 | levels[2];
    }

    private static int heat(double fraction) {
        double position = fraction * (HEAT.length - 1);
        int below = Math.min(HEAT.length - 2, (int) position);
        int argb = 255;
        for (int channel = 0; channel < 3; channel++) {
            int low = HEAT[below][channel];
            argb = argb << 8 | (int) Math.round(low + (position - below) * (HEAT[below + 1][channel] - low));
        }
        return argb;
    }

    private static void image(SvgFrame frame, int width, int height, IntBinaryOperator argb) {
        BufferedImage image = new BufferedImage(width, height, BufferedImage.TYPE_INT_ARGB);
        for (int at = 0; at < width * height; at++) {
            image.setRGB(at % width, at / width, argb.applyAsInt(at / width, at % width));
        }
        ByteArrayOutputStream png = new ByteArrayOutputStream();
        try (var out = new MemoryCacheImageOutputStream(png)) {
            ImageIO.write(image, "png", out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // Sharp pixels that are smaller than the screen's would be dropped, where smooth ones only fade.
        boolean sharp = 2 * width <= frame.width() && 2 * height <= frame.height();
        frame.canvas()
                .svg
                .add(
                        "<image x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" preserveAspectRatio=\"none\" style=\"image-rendering:%s\" href=\"data:image/png;base64,%s\"/>",
                        frame.left(),
                        frame.top(),
                        frame.width(),
                        frame.height(),
                        sharp ? "pixelated" : "auto",
                        Base64.getEncoder().encodeToString(png.toByteArray()));
    }
}
