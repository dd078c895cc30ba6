package dev.tensorrepl.magics.progress;

import dev.tensorrepl.session.Presenter;
import dev.tensorrepl.tensor.files.io.LoadListener;

/** Shows a long load of a file on a progress bar. */
public final class LoadProgress implements LoadListener.Progress {
    private final ProgressBar bar;

    public LoadProgress(String fileName, long startNanos, Presenter presenter) {
        bar = new ProgressBar(fileName, 100, percent -> percent + "%", startNanos, presenter);
    }

    @Override
    public void accept(int percent) {
        bar.done = percent;
        bar.tick();
    }

    @Override
    public void close() {
        bar.finish();
    }
}
