package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Axis;
import dev.tensorrepl.display.Display;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Makes a plot of curves, with a line of figures for each. */
final class Lines {
    /** There is about one stretch for each pixel across. */
    private static final int STRETCHES = 800;

    /** This bounds a curve whose x goes back and forth, since thinning would change its looks. */
    private static final int MAX_UNSORTED_POINTS = 10_000;

    private Lines() {}

    static Display of(List<PlotLine> curves, Display.Labels labels, boolean logX, boolean logY) {
        PlotLine.requireFew(curves.size());
        Summary allX = new Summary(logX);
        Summary allY = new Summary(logY);
        List<Survey> surveys = new ArrayList<>();
        for (PlotLine curve : curves) {
            Survey survey = new Survey(logX, logY);
            curve.forEach((index, x, y) -> {
                allX.add(x);
                allY.add(y);
                survey.visit(index, x, y);
            });
            surveys.add(survey);
        }
        allY.requireSome(
                "plot", curves.size() == 1 ? "this " + curves.getFirst().y().describe() + " tensor" : "y");
        Axis across = allX.requireSome("plot", "x").axis();
        List<Display> parts = new ArrayList<>();
        List<Display.Line> lines = new ArrayList<>();
        for (int i = 0; i < curves.size(); i++) {
            PlotLine curve = curves.get(i);
            Survey survey = surveys.get(i);
            long stride = Math.ceilDiv(curve.y().count(), MAX_UNSORTED_POINTS);
            Downsampler outline = new Downsampler();
            long[] stretch = {0};
            curve.forEach((index, x, y) -> {
                if (allX.shows(x)) {
                    stretch[0] = survey.isSorted() ? (long) (across.fraction(x) * STRETCHES) : index / stride;
                }
                outline.add(stretch[0], index, allX.shows(x) ? x : Double.NaN, survey.shows(x, y) ? y : Double.NaN);
            });
            lines.add(new Display.Line(curve.name(), outline.finish()));
            parts.add(Display.text((curve.name().isEmpty() ? curve.y().describe() : curve.name()) + ": "
                    + survey.describe()
                    + (survey.isSorted() || stride <= 1
                            ? ""
                            : "; x is not sorted, so only the extremes of every " + stride + " points are joined")));
        }
        parts.add(new Display.Plot(across, allY.axis().rounded(), labels, lines));
        return new Display.Group(parts);
    }

    /** What one pass over a curve finds. */
    private static final class Survey implements PlotLine.Visitor {
        private final Summary xs;
        private final Summary ys;
        private long firstGap = -1;
        private double lastX = Double.NaN;
        private boolean rises;
        private boolean falls;

        Survey(boolean logX, boolean logY) {
            xs = new Summary(logX);
            ys = new Summary(logY);
        }

        @Override
        public void visit(long index, double x, double y) {
            xs.add(x);
            ys.add(y);
            if (firstGap < 0 && !shows(x, y)) {
                firstGap = index;
            }
            if (xs.shows(x)) {
                rises |= x > lastX;
                falls |= x < lastX;
                lastX = x;
            }
        }

        boolean shows(double x, double y) {
            return xs.shows(x) && ys.shows(y);
        }

        boolean isSorted() {
            return !(rises && falls);
        }

        String describe() {
            return ys.describe()
                    + xs.omitted().replace(" not", " x not")
                    + (firstGap < 0 ? "" : String.format(Locale.ROOT, "; the first gap is at index %,d", firstGap));
        }
    }
}
