package dev.tensorrepl.magics;

import dev.tensorrepl.session.Presenter;
import dev.tensorrepl.tensor.files.LoadListener;

/** Shows a long load of a file on a progress bar. */
final class LoadProgress implements LoadListener.Progress {
    private final ProgressBar bar;

    LoadProgress(String fileName, long startNanos, Presenter presenter) {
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
