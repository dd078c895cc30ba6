package dev.tensorrepl.magics;

import dev.tensorrepl.session.Display;
import dev.tensorrepl.session.Presenter;
import java.time.Duration;
import java.util.Iterator;

/** Passes items on, and shows how many are done. */
final class ProgressIterator<T> implements Iterator<T> {
    private static final long NANOS_BETWEEN_UPDATES = Duration.ofMillis(100).toNanos();

    private final String label;
    private final Iterator<T> items;
    private final long total;
    private final Presenter presenter;
    private final String id;
    private final long start = System.nanoTime();
    private long updated = start;
    private long done;
    private boolean finished;

    /** @param total negative if unknown */
    ProgressIterator(String label, Iterator<T> items, long total, Presenter presenter) {
        this.label = label;
        this.items = items;
        this.total = total;
        this.presenter = presenter;
        this.id = presenter.show(state());
    }

    /** An item is done when the loop asks for the next. */
    @Override
    public boolean hasNext() {
        boolean more = items.hasNext();
        long now = System.nanoTime();
        if (!finished && (!more || now - updated >= NANOS_BETWEEN_UPDATES)) {
            finished = !more;
            updated = now;
            presenter.update(id, state());
        }
        return more;
    }

    @Override
    public T next() {
        T item = items.next();
        done++;
        return item;
    }

    private Display state() {
        double nanos = (double) (updated - start);
        String status = Words.number(done) + (total < 0 ? "" : "/" + Words.number(total));
        if (done > 0) {
            status += " in " + Words.duration(nanos)
                    + (done < total
                            ? ", " + Words.duration(nanos / (double) done * (double) (total - done)) + " left"
                            : "");
        }
        return new Display.Progress(label, done, total, status, finished);
    }
}
