package dev.tensorrepl.attach;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Has async-profiler record each {@code malloc} and {@code free} in another JVM. It can be stopped but not unloaded, so a
 * later watch uses the same copy. Where it cannot be loaded, it records nothing and says why.
 */
final class Profiler implements AutoCloseable {
    private static final String LIBRARY = "libasyncProfiler.so";
    private static final String EVENTS = "malloc.jfr";
    private static final long MAX_EVENTS = 128 * Bytes.MIB;
    private static final Pattern LOADED = Pattern.compile("(?m) (/\\S*libasyncProfiler\\S*)");

    /** If we are killed, it stops by itself this long after the watch would have ended. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private final AttachedJvm jvm;
    private final Thread atExit = new Thread(this::stop);
    private @Nullable PrivateFolder folder;
    private String library = "";
    private String remark = "The JVM has loaded async-profiler to trace malloc. That is stopped, but stays loaded.";
    private boolean recorded;
    private volatile boolean running;

    Profiler(AttachedJvm jvm, Duration time) throws IOException {
        this.jvm = jvm;
        Runtime.getRuntime().addShutdownHook(atExit);
        try {
            start(time);
        } catch (IOException e) {
            remark = "The lines that allocate native memory are missing, since the JVM cannot load the profiler: "
                    + e.getMessage();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Says in a sentence what it has done to the JVM, or why it could not. */
    String remark() {
        return remark;
    }

    void stopIfFull() {
        if (running && requireNonNull(folder).bytes() > MAX_EVENTS) {
            stop();
            remark += " It stopped early, after " + Bytes.format(MAX_EVENTS) + " of events.";
        }
    }

    Mallocs finish() throws IOException {
        stop();
        return recorded ? Mallocs.read(requireNonNull(folder).file(EVENTS), jvm.progress) : new Mallocs();
    }

    @Override
    public void close() {
        try (var _ = folder) {
            stop();
            Runtime.getRuntime().removeShutdownHook(atExit);
        } catch (IllegalStateException exiting) {
            // The hook is running.
        }
    }

    private void start(Duration time) throws IOException {
        Matcher loaded = LOADED.matcher(jvm.process.read("maps"));
        library = loaded.find() ? loaded.group(1) : "";
        if (!library.isEmpty() && !library.contains("/" + PrivateFolder.PREFIX)) {
            throw new IOException("it has a copy of its own, and two would get in each other's way");
        }
        folder = PrivateFolder.withRoom(jvm.process, 2 * MAX_EVENTS)
                .orElseThrow(() -> new IOException("it has no room for the events"));
        if (library.isEmpty()) {
            String system = System.getProperty("os.arch", "").equals("aarch64") ? "linux-arm64" : "linux-x64";
            try (InputStream file = requireNonNull(Profiler.class.getResourceAsStream("/" + system + "/" + LIBRARY))) {
                Files.copy(file, folder.file(LIBRARY));
            }
            library = folder.handOver(LIBRARY);
        }
        jvm.loadAgent(
                library,
                "start,nativemem,cstack=no,jstackdepth=64,loglevel=none,timeout="
                        + time.plus(GRACE).toSeconds() + ",file=" + folder.handOver(EVENTS));
        running = true;
        recorded = true;
    }

    private synchronized void stop() {
        if (running) {
            running = false;
            try {
                jvm.loadAgent(library, "stop,loglevel=none");
            } catch (IOException e) {
                // Either the JVM has ended, or the profiler has stopped by itself.
            }
        }
    }
}
