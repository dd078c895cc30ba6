package dev.tensorrepl.launcher;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.holders.dump.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Shows on stderr how far a long step has come: in place on a terminal, and otherwise in a line now and then. */
final class StepProgress implements Progress, AutoCloseable {
    private static final String ERASE = "\r\033[K";
    private static final int WIDTH = 79;

    private final boolean terminal = isTerminal();
    private final long interval = (terminal ? Duration.ofMillis(200) : Duration.ofSeconds(5)).toNanos();
    private long next = System.nanoTime() + Duration.ofSeconds(terminal ? 1 : 3).toNanos();

    @Override
    public void report(String step, long done, long total) {
        long now = System.nanoTime();
        if (now - next >= 0) {
            next = now + interval;
            String status = total > 0 ? 100 * done / total + "%" : "";
            System.err.print(
                    terminal
                            ? ERASE
                                    + TextRenderer.progress(
                                            new Display.Progress(step, done, total, status, false), WIDTH)
                            : (step + " " + status).strip() + "\n");
        }
    }

    @Override
    public void close() {
        System.err.print(terminal ? ERASE : "");
    }

    private static boolean isTerminal() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException e) {
            return false;
        }
    }
}
