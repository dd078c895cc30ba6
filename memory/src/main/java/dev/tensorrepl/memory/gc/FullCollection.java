package dev.tensorrepl.memory.gc;

import dev.tensorrepl.common.Jvm;
import java.lang.ref.WeakReference;
import java.util.Optional;

/** A collection of the whole Java heap, also where the JVM's flags make {@link System#gc} do less. */
public final class FullCollection {
    private static final String WARNING =
            "This JVM does not collect garbage on request, so memory figures include dead tensors.";

    private static final boolean DISABLED = Jvm.isOn("DisableExplicitGC");

    /** A concurrent cycle takes whatever young objects refer to as alive. */
    private static final boolean CONCURRENT = Jvm.isOn("ExplicitGCInvokesConcurrent");

    private static volatile boolean failed;

    private FullCollection() {}

    /** Warns on stderr, once, if nothing could be collected. */
    public static void run() {
        WeakReference<Object> witness = new WeakReference<>(new Object());
        if (DISABLED || CONCURRENT) {
            Jvm.command("gcRun");
            if (CONCURRENT) {
                // This command starts with a collection that stops the world.
                Jvm.command("gcClassHistogram", new String[0]);
            }
        } else {
            System.gc();
        }
        if (!witness.refersTo(null) && !failed) {
            failed = true;
            System.err.println("Warning: " + WARNING);
        }
    }

    /** What a report must say once a collection has failed. */
    public static Optional<String> warning() {
        return failed ? Optional.of(WARNING) : Optional.empty();
    }
}
