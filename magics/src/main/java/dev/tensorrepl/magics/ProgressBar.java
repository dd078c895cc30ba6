package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Presenter;
import java.time.Duration;
import java.util.function.LongFunction;

/** Shows how much of some work is done. It holds none of the work, since the presenter keeps it until the cell ends. */
final class ProgressBar {
    private static final long NANOS_BETWEEN_UPDATES = Duration.ofMillis(100).toNanos();

    private final String label;
    private final long total;
    private final LongFunction<String> amount;
    private final long start;
    private final Presenter presenter;
    private final String id;
    private long shownAt;
    private long tickedAt;
    private boolean finished;

    long done;

    /**
     * @param total negative if unknown
     * @param amount words what is done
     * @param start when the work began, by {@link System#nanoTime}
     */
    ProgressBar(String label, long total, LongFunction<String> amount, long start, Presenter presenter) {
        this.label = label;
        this.total = total;
        this.amount = amount;
        this.start = start;
        this.presenter = presenter;
        this.shownAt = start;
        this.tickedAt = start;
        this.id = presenter.show(state());
    }

    /** Notes the time that the work has taken so far, and shows it unless that was done just now. */
    void tick() {
        tickedAt = System.nanoTime();
        if (tickedAt - shownAt >= NANOS_BETWEEN_UPDATES) {
            update(false);
        }
    }

    void finish() {
        update(true);
    }

    private void update(boolean last) {
        if (!finished) {
            finished = last;
            shownAt = tickedAt;
            presenter.update(id, state());
        }
    }

    private Display state() {
        double nanos = (double) (tickedAt - start);
        String status = amount.apply(done) + (done > 0 ? " in " + Words.duration(nanos) : "");
        if (done > 0 && done < total && !finished) {
            status += ", " + Words.duration(nanos / (double) done * (double) (total - done)) + " left";
        }
        return new Display.Progress(label, done, total, status, finished);
    }
}
