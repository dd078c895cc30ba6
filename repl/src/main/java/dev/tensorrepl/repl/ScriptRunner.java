package dev.tensorrepl.repl;

import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellSplitter;
import dev.tensorrepl.session.source.ScriptText;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Runs cells from a file, an argument or a pipe. */
public final class ScriptRunner {
    private static final Duration PAUSE = Duration.ofMillis(200);

    private final Session session;

    private final boolean keepGoing;
    private boolean failed;

    public ScriptRunner(Session session, boolean keepGoing) {
        this.session = session;

        this.keepGoing = keepGoing;
    }

    /** Whether a cell has failed. */
    public boolean hasFailed() {
        return failed;
    }

    /** Runs text that errors call by this name. */
    public void run(String text, String name) {
        runAll(session.split(text, name, 1));
    }

    /** Runs each cell as it arrives. A cell that reads stdin gets the lines that follow it. */
    public void run(InputStream stream, String name) throws IOException {
        stream.mark(2);
        boolean wide = ScriptText.isWide(stream.readNBytes(2));
        stream.reset();
        if (wide) {
            run(ScriptText.read(stream), name);
            return;
        }
        CellSplitter splitter = session.splitter(name, 1);
        while (goesOn()) {
            if (stream.available() == 0 && splitter.isHoldingBack() && staysSilent(stream)) {
                // The writer may be waiting for this cell's output.
                runAll(splitter.finish());
                continue;
            }
            Optional<String> text = ScriptText.readLine(stream);
            if (text.isEmpty()) {
                runAll(splitter.finish());
                return;
            }
            text.get().lines().forEach(line -> runAll(splitter.add(line)));
        }
    }

    private void runAll(List<Cell> cells) {
        for (Cell cell : cells) {
            if (goesOn()) {
                failed |= session.run(cell).isPresent();
            }
        }
    }

    private boolean goesOn() {
        return keepGoing || !failed;
    }

    private static boolean staysSilent(InputStream stream) throws IOException {
        long deadline = System.nanoTime() + PAUSE.toNanos();
        while (stream.available() == 0 && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(PAUSE.toNanos() / 50);
        }
        return stream.available() == 0;
    }
}
