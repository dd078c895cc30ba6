package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.Consumer;

/** A chart's title, labels and scales. {@code plot}, {@code hist} and {@code imshow} draw it. */
public final class Figure {
    private final Consumer<Display> screen;
    private final List<PlotLine> curves = new ArrayList<>();
    private String title = "";
    private Display.Labels labels = new Display.Labels("", "");
    private boolean logX;
    private boolean logY;

    /** Cells call {@code figure()} instead. */
    public Figure(Consumer<Display> screen) {
        this.screen = screen;
    }

    /** Sets the line above the chart. */
    public Figure title(String title) {
        this.title = Objects.requireNonNull(title, "title: the title is null");
        return this;
    }

    /** Names the axes. An empty name is left out. */
    public Figure labels(String x, String y) {
        labels = new Display.Labels(
                Objects.requireNonNull(x, "labels: x is null"), Objects.requireNonNull(y, "labels: y is null"));
        return this;
    }

    /** Makes the x axis logarithmic. */
    public Figure logX() {
        logX = true;
        return this;
    }

    /** Makes the y axis logarithmic. Values that are not positive become gaps. */
    public Figure logY() {
        logY = true;
        return this;
    }

    /** Adds a named line of values at their indices. {@code plot()} draws the lines. */
    public Figure line(String name, Object y) {
        curves.addAll(PlotLine.of(name, null, y));
        return this;
    }

    /** Adds a named line through the points (x, y). {@code plot()} draws the lines. */
    public Figure line(String name, Object x, Object y) {
        curves.addAll(PlotLine.of(name, PlotLine.xs(x), y));
        return this;
    }

    /** Draws the lines that were added. */
    public void plot() {
        plotWith(List.of());
    }

    /** Draws values at their indices, with the lines that were added. */
    public void plot(Object y) {
        plotWith(PlotLine.of("", null, y));
    }

    /** Draws one or more series against x, with the lines that were added. */
    public void plot(Object x, Object y, Object... more) {
        List<Object> series = new ArrayList<>(List.of(more));
        series.addFirst(y);
        plotWith(PlotLine.of("", PlotLine.xs(x), more.length == 0 ? y : series));
    }

    /** Draws a histogram of the finite elements, in 40 bins, or in bins that suit whole numbers. */
    public void hist(Object values) {
        show(Histograms.of(Numbers.of("hist", values), OptionalInt.empty(), labels, logX, logY));
    }

    /** Draws a histogram of the finite elements. */
    public void hist(Object values, int bins) {
        show(Histograms.of(Numbers.of("hist", values), OptionalInt.of(bins), labels, logX, logY));
    }

    /** Draws a matrix as a heat map, or three or four channels, first or last, as a colour image. */
    public void imshow(Tensor image) {
        if (logX || logY) {
            throw new IllegalArgumentException("imshow: has no log scale; draw image.log10() instead");
        }
        show(Pictures.of(image, labels));
    }

    @Override
    public String toString() {
        return "a figure; plot(), hist(...) or imshow(...) draws it";
    }

    private void plotWith(List<PlotLine> more) {
        List<PlotLine> all = new ArrayList<>(curves);
        all.addAll(more);
        for (int i = 0; all.size() > 1 && i < all.size(); i++) {
            PlotLine curve = all.get(i);
            all.set(i, curve.name().isEmpty() ? new PlotLine("series " + i, curve.x(), curve.y()) : curve);
        }
        show(Lines.of(all, labels, logX, logY));
    }

    private void show(Display chart) {
        screen.accept(title.isEmpty() ? chart : Display.group(new Display.Title(title), chart));
    }
}
