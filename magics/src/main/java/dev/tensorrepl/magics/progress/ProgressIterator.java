package dev.tensorrepl.magics.progress;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.session.Presenter;
import java.util.Iterator;

/** Passes items on, and shows how many are done. */
public final class ProgressIterator<T> implements Iterator<T> {
    private final Iterator<T> items;
    private final ProgressBar bar;
    private long taken;

    /** @param total negative if unknown */
    public ProgressIterator(String label, Iterator<T> items, long total, Presenter presenter) {
        String outOf = total < 0 ? "" : "/" + Words.number(total);
        this.items = items;
        this.bar = new ProgressBar(label, total, done -> Words.number(done) + outOf, System.nanoTime(), presenter);
    }

    /** An item is done when the loop asks for the next. */
    @Override
    public boolean hasNext() {
        boolean more = items.hasNext();
        bar.done = taken;
        bar.tick();
        if (!more) {
            bar.finish();
        }
        return more;
    }

    @Override
    public T next() {
        T item = items.next();
        bar.done = taken++;
        return item;
    }
}
