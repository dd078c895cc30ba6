package dev.tensorrepl.magics.progress;

import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.session.Session;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Shows each long step of a report on a progress bar, and lets Ctrl-C in. */
public final class StepBars implements Progress, AutoCloseable {
    private static final long UNNOTICED = Duration.ofSeconds(1).toNanos();

    private final Session session;
    private @Nullable ProgressBar bar;
    private String current = "";
    private long start;

    public StepBars(Session session) {
        this.session = session;
    }

    @Override
    public void report(String step, long done, long total) {
        session.checkInterrupt();
        if (!step.equals(current)) {
            close();
            current = step;
            start = System.nanoTime();
        }
        if (bar == null && System.nanoTime() - start >= UNNOTICED) {
            bar = new ProgressBar(
                    step, total > 0 ? 100 : -1, percent -> total > 0 ? percent + "%" : "", start, session.presenter());
        }
        if (bar != null) {
            bar.done = total > 0 ? 100 * done / total : 0;
            bar.tick();
        }
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.finish();
            bar = null;
        }
    }
}
