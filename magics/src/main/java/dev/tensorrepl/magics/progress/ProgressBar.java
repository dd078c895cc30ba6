package dev.tensorrepl.magics.progress;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Presenter;
import java.util.function.LongFunction;

/** Shows how much of some work is done. It holds none of the work, since the presenter keeps it until the cell ends. */
final class ProgressBar {
    final String label;
    private final long total;
    private final LongFunction<String> amount;
    private final long start;
    private final ProgressRow row;
    private long tickedAt;
    private boolean ended;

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
        this.tickedAt = start;
        this.row = ProgressRow.take(this, presenter);
    }

    /** Notes the time that the work has taken so far, and shows it unless that was done just now. */
    void tick() {
        tickedAt = System.nanoTime();
        row.advance(tickedAt);
    }

    void finish() {
        if (!ended) {
            ended = true;
            row.leave(start);
        }
    }

    boolean hasEnded() {
        return ended;
    }

    Display state(boolean last) {
        double nanos = (double) (tickedAt - start);
        String status = amount.apply(done) + (done > 0 ? " in " + Words.duration(nanos) : "");
        if (done > 0 && done < total && !last) {
            status += ", " + Words.duration(nanos / (double) done * (double) (total - done)) + " left";
        }
        return new Display.Progress(label, done, total, status, last);
    }
}
