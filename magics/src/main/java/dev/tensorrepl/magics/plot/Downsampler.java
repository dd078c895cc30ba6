package dev.tensorrepl.magics.plot;

import dev.tensorrepl.display.Display.Point;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** Thins a line to the first, last, lowest and highest point of each stretch, and a gap, so that no spike is lost. */
final class Downsampler {
    private static final int FIRST = 0;
    private static final int LOWEST = 1;
    private static final int HIGHEST = 2;
    private static final int GAP = 3;
    private static final int LAST = 4;
    private static final int ROLES = 5;

    private final List<Point> points = new ArrayList<>();
    private final long[] indices = new long[ROLES];
    private final double[] xs = new double[ROLES];
    private final double[] ys = new double[ROLES];
    private long stretch = Long.MIN_VALUE;

    /** A y that is NaN is a gap. */
    void add(long stretch, long index, double x, double y) {
        boolean anew = stretch != this.stretch;
        if (anew) {
            flush();
            this.stretch = stretch;
        }
        keep(FIRST, anew, index, x, y);
        keep(LOWEST, anew || Double.isNaN(ys[LOWEST]) || y < ys[LOWEST], index, x, y);
        keep(HIGHEST, anew || Double.isNaN(ys[HIGHEST]) || y > ys[HIGHEST], index, x, y);
        keep(GAP, anew || Double.isNaN(y), index, x, y);
        keep(LAST, true, index, x, y);
    }

    List<Point> finish() {
        flush();
        return points;
    }

    private void keep(int role, boolean better, long index, double x, double y) {
        if (better) {
            indices[role] = index;
            xs[role] = x;
            ys[role] = y;
        }
    }

    private void flush() {
        TreeMap<Long, Point> inOrder = new TreeMap<>();
        for (int role = 0; role < ROLES && stretch != Long.MIN_VALUE; role++) {
            inOrder.put(indices[role], new Point(xs[role], ys[role]));
        }
        points.addAll(inOrder.values());
    }
}
