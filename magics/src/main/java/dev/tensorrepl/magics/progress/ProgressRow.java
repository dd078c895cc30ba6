package dev.tensorrepl.magics.progress;

import dev.tensorrepl.session.Presenter;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The place in the output where a progress bar is. Each round of a loop uses the rows of the round before for its inner
 * bars, so a row is final only when the outermost loop ends.
 */
final class ProgressRow {
    private static final long NANOS_BETWEEN_UPDATES = Duration.ofMillis(100).toNanos();

    /** The row of the innermost loop that a thread is in. Nothing tells of a loop that is left by {@code break}. */
    private static final ThreadLocal<@Nullable ProgressRow> RUNNING = new ThreadLocal<>();

    private final @Nullable ProgressRow outer;
    private final Presenter presenter;
    private final String id;
    private final List<ProgressRow> inner = new ArrayList<>();
    private int innerInUse;
    private ProgressBar bar;
    private long shownAt = System.nanoTime();
    private boolean closed;

    private ProgressRow(@Nullable ProgressRow outer, ProgressBar bar, Presenter presenter) {
        this.outer = outer;
        this.bar = bar;
        this.presenter = presenter;
        this.id = presenter.show(bar.state(false));
    }

    static ProgressRow take(ProgressBar bar, Presenter presenter) {
        ProgressRow running = RUNNING.get();
        ProgressRow row = running == null ? null : running.takeInner(bar);
        if (row == null) {
            row = new ProgressRow(null, bar, presenter);
            // The loop may be left early.
            presenter.whenCellEnds(row::close);
        }
        RUNNING.set(row);
        return row;
    }

    /** Notes that the loop starts its next round. */
    synchronized void advance(long now) {
        RUNNING.set(this);
        innerInUse = 0;
        if (now - shownAt >= NANOS_BETWEEN_UPDATES) {
            shownAt = now;
            show();
        }
    }

    /** Notes that the loop which began at {@code start} has ended. */
    void leave(long start) {
        RUNNING.set(outer);
        if (outer == null) {
            close();
        } else if (shownAt - start >= 0) {
            show();
        }
    }

    private synchronized @Nullable ProgressRow takeInner(ProgressBar next) {
        if (closed) {
            return null;
        }
        ProgressBar before = innerInUse == 0 ? null : inner.get(innerInUse - 1).bar;
        if (before != null && before.hasEnded() && before.label.equals(next.label)) {
            innerInUse--;
        }
        if (innerInUse == inner.size()) {
            inner.add(new ProgressRow(this, next, presenter));
        }
        ProgressRow row = inner.get(innerInUse++);
        row.bar = next;
        return row;
    }

    private synchronized void show() {
        if (!closed) {
            presenter.update(id, bar.state(false));
        }
    }

    /** Avoids recursion, since each loop that was left early counts as one more level. */
    private void close() {
        Deque<ProgressRow> open = new ArrayDeque<>(List.of(this));
        while (!open.isEmpty()) {
            open.pop().closeAlone().reversed().forEach(open::push);
        }
    }

    private synchronized List<ProgressRow> closeAlone() {
        if (closed) {
            return List.of();
        }
        closed = true;
        presenter.update(id, bar.state(true));
        return inner;
    }
}
