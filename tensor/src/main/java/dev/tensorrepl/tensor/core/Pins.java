package dev.tensorrepl.tensor.core;

/** Keeps the buffers of an op's tensors from being freed, by the collector or by {@code close()}, while it runs. */
public final class Pins implements AutoCloseable {
    private final Term[] terms;
    private int pinned;

    public Pins(String op, Term... terms) {
        this.terms = terms;
        for (Term term : terms) {
            if (term instanceof TensorImpl tensor && !tensor.tryPin()) {
                close();
                throw tensor.usedAfterClose(op);
            }
            pinned++;
        }
    }

    @Override
    public void close() {
        while (pinned > 0) {
            if (terms[--pinned] instanceof TensorImpl tensor) {
                tensor.buffer.unpin();
            }
        }
    }
}
