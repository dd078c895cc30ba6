package dev.tensorrepl.repl;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import java.io.PrintStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** Shows all running progress bars on one line, since going up a line could overwrite what a cell has printed. */
final class ProgressLine {
    private static final int MIN_BAR_COLUMNS = 24;
    private static final String GAP = " | ";

    private final PrintStream err;
    private final boolean live;
    private final SequencedMap<String, Display.Progress> running = new LinkedHashMap<>();

    /** How many columns the unfinished line takes. */
    private int drawn;

    /** @param live whether to show bars before they have finished */
    ProgressLine(PrintStream err, boolean live) {
        this.err = err;
        this.live = live;
    }

    synchronized void update(String id, Display.Progress progress, int width) {
        // A line that wraps cannot be drawn again.
        int room = width - 1;
        if (progress.finished()) {
            running.remove(id);
            draw(TextRenderer.progress(progress, live ? room : Integer.MAX_VALUE));
            err.println();
            drawn = 0;
        } else if (live) {
            running.put(id, progress);
            List<Display.Progress> latest = running.sequencedValues().reversed().stream()
                    .limit(Math.max(1, room / MIN_BAR_COLUMNS))
                    .toList();
            int each = (room + GAP.length()) / latest.size() - GAP.length();
            draw(latest.reversed().stream()
                    .map(bar -> TextRenderer.progress(bar, each))
                    .collect(joining(GAP)));
        }
        err.flush();
    }

    /** Makes way for other output. */
    synchronized void clear() {
        if (drawn > 0) {
            draw("");
            err.print('\r');
            err.flush();
        }
    }

    private void draw(String line) {
        err.print((live ? "\r" : "") + TextRenderer.pad(line, drawn, false));
        drawn = PlainText.columns(line);
    }
}
