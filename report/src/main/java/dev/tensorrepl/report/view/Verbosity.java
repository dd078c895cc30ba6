package dev.tensorrepl.report.view;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import java.util.List;
import java.util.function.Function;

/**
 * How much a view says. A view is drawn with less and less, until it fits one screen.
 *
 * @param findings how many are listed; the others share one line
 * @param fixes how many of those have their fix
 * @param places how many have the lines that made them, and their other holders
 * @param extras whether there is room for second fixes, last uses and tips
 */
record Verbosity(int findings, int fixes, int places, boolean extras) {

    static final int SCREEN_LINES = 24;

    static final Verbosity ALL = new Verbosity(Integer.MAX_VALUE, Integer.MAX_VALUE, Integer.MAX_VALUE, true);

    /** One line for each of the largest few. */
    static final Verbosity LINES = new Verbosity(WhyView.MAX_IN_SHORT, 0, 0, false);

    private static final List<Verbosity> STEPS = List.of(
            new Verbosity(WhyView.MAX_FINDINGS, 7, 7, true),
            new Verbosity(7, 7, 7, false),
            new Verbosity(7, 7, 3, false),
            new Verbosity(7, 7, 1, false),
            new Verbosity(5, 4, 1, false),
            new Verbosity(4, 2, 1, false),
            new Verbosity(3, 1, 1, false),
            new Verbosity(2, 1, 1, false),
            new Verbosity(1, 1, 0, false));

    /** The fullest form of a view that fits a screen, or with {@code all} the whole of it. */
    static Display fit(boolean all, Function<Verbosity, Display> view) {
        return all ? view.apply(ALL) : fit(SCREEN_LINES, view);
    }

    static Display fit(int lines, Function<Verbosity, Display> view) {
        return STEPS.stream()
                .map(view)
                .filter(display ->
                        TextRenderer.lines(display, TextRenderer.USUAL_WIDTH).size() <= lines)
                .findFirst()
                .orElseGet(() -> view.apply(STEPS.getLast()));
    }

    Verbosity atMost(int most) {
        return all() ? this : new Verbosity(Math.min(most, findings), fixes, places, extras);
    }

    boolean all() {
        return equals(ALL);
    }
}
