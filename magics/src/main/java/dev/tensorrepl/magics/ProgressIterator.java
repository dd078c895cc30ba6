package dev.tensorrepl.magics;

import dev.tensorrepl.session.Display;
import dev.tensorrepl.session.Presenter;
import java.time.Duration;
import java.util.Iterator;

/** Passes items on, and shows how many are done. */
final class ProgressIterator<T> implements Iterator<T> {
    private static final long NANOS_BETWEEN_UPDATES = Duration.ofMillis(100).toNanos();

    private final Iterator<T> items;
    private final Bar bar;

    /** Apart from the items, since the presenter keeps it until the cell ends. */
    private static final class Bar {
        final String label;
        final long total;
        final Presenter presenter;
        final String id;
        final long start = System.nanoTime();
        long shownAt = start;
        long askedAt = start;
        long done;
        boolean finished;

        Bar(String label, long total, Presenter presenter) {
            this.label = label;
            this.total = total;
            this.presenter = presenter;
            this.id = presenter.show(state());
        }

        void update(boolean last) {
            if (!finished) {
                finished = last;
                shownAt = askedAt;
                presenter.update(id, state());
            }
        }

        private Display state() {
            double nanos = (double) (askedAt - start);
            String status = Words.number(done)
                    + (total < 0 ? "" : "/" + Words.number(total))
                    + (done > 0 ? " in " + Words.duration(nanos) : "");
            if (done > 0 && done < total && !finished) {
                status += ", " + Words.duration(nanos / (double) done * (double) (total - done)) + " left";
            }
            return new Display.Progress(label, done, total, status, finished);
        }
    }

    /** @param total negative if unknown */
    ProgressIterator(String label, Iterator<T> items, long total, Presenter presenter) {
        Bar own = new Bar(label, total, presenter);
        this.items = items;
        this.bar = own;
        // The loop may be left early.
        presenter.whenCellEnds(() -> own.update(true));
    }

    /** An item is done when the loop asks for the next. */
    @Override
    public boolean hasNext() {
        boolean more = items.hasNext();
        bar.askedAt = System.nanoTime();
        if (!more || bar.askedAt - bar.shownAt >= NANOS_BETWEEN_UPDATES) {
            bar.update(!more);
        }
        return more;
    }

    @Override
    public T next() {
        T item = items.next();
        bar.done++;
        return item;
    }
}
